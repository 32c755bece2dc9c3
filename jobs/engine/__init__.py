"""A run's life: start, claim, execute, settle."""
