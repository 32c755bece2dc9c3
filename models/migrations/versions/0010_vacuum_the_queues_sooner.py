"""Have PostgreSQL vacuum the tables that are also queues ten times as often"""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    # Each look for due steps passes over the index entries of those that have settled since the
    # last vacuum: about 1 ms for a million. By default that vacuum waits for a fifth of all history
    # to change, and may then leave the indexes out.
    if op.get_bind().dialect.name == "postgresql":
        for table in ("steps", "runs", "events"):
            op.execute(
                f"ALTER TABLE {table} "
                "SET (autovacuum_vacuum_scale_factor = 0.02, vacuum_index_cleanup = on)"
            )
