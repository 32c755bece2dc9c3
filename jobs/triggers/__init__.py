"""How inputs become events, and events become runs."""
