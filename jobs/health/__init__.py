"""Whether work is moving, and what to do when it is not."""
