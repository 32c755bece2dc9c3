"""Extend runs and versions, for test runs, notes and flow control"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Moment, Prose

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("trial", Json(), nullable=True))
    op.add_column("runs", sa.Column("goes_first", sa.Boolean(), nullable=True))
    op.add_column("runs", sa.Column("concurrency_key", Prose(), nullable=True))
    op.add_column("runs", sa.Column("awaits_slot", sa.Boolean(), nullable=True))
    in_line = sa.text("concurrency_key IS NOT NULL AND finished_at IS NULL")
    op.create_index(
        "ix_runs_in_line",
        "runs",
        ["workflow_id", "concurrency_key", "awaits_slot", "id"],
        postgresql_where=in_line,
        sqlite_where=in_line,
    )
    op.add_column("workflows", sa.Column("deleted_at", Moment(), nullable=True))
    with op.batch_alter_table("versions", table_kwargs={"sqlite_autoincrement": True}) as versions:
        versions.alter_column("number", existing_type=BigId, nullable=True)
        versions.add_column(sa.Column("note", Prose(), nullable=True))
