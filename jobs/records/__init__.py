"""Records and their changes, the events those stage, and tasks, notifications and documents."""
