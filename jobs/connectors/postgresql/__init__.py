"""A PostgreSQL database of the user's own: statements, and its outbox table."""
