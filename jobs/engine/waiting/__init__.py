"""Steps that wait. No thread, connection or Redis key stands for one: only its rows do."""
