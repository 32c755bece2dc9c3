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
    _index_runs(
        "ix_runs_in_line",
        "workflow_id concurrency_key awaits_slot id",
        "concurrency_key IS NOT NULL AND finished_at IS NULL",
    )
    for name, columns in {
        "ix_runs_to_review": "organisation_id workflow_id failure_to_review id finished_at",
        "ix_runs_recent_failures": "organisation_id finished_at",
    }.items():
        op.drop_index(name, "runs")
        _index_runs(name, f"{columns} email_id", "failure_to_review IS NOT NULL")
    op.add_column("workflows", sa.Column("deleted_at", Moment(), nullable=True))
    with op.batch_alter_table("versions", table_kwargs={"sqlite_autoincrement": True}) as versions:
        versions.alter_column("number", existing_type=BigId, nullable=True)
        versions.add_column(sa.Column("note", Prose(), nullable=True))


def _index_runs(name: str, columns: str, where: str) -> None:
    partial = sa.text(where)
    op.create_index(name, "runs", columns.split(), postgresql_where=partial, sqlite_where=partial)
