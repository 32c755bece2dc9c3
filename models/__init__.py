"""What is stored: a file per concept."""
