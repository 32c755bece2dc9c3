"""A file per node type."""
