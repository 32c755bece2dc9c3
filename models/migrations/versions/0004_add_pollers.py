"""Add pollers"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Moment, Prose

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "pollers",
        sa.Column("id", BigId, nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("workflow_id", BigId, nullable=True),
        sa.Column("node", Prose(), nullable=True),
        sa.Column("connection_id", BigId, nullable=True),
        sa.Column("connection_slug", Prose(), nullable=False),
        sa.Column("realm", Prose(), nullable=False),
        sa.Column("subject", Prose(), nullable=False),
        sa.Column("cursor", Json(), nullable=True),
        sa.Column("due_at", Moment(), nullable=False),
        sa.Column("lease", BigId, nullable=True),
        sa.Column("checked_at", Moment(), nullable=True),
        sa.Column("failures", BigId, nullable=False),
        sa.Column("error", Prose(), nullable=True),
        sa.Column("needs_a_person", sa.Boolean(), nullable=False),
        sa.Column("warning", Prose(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_pollers_organisation_id"
        ),
        _goes_with("pollers", "workflow_id", "workflows"),
        _goes_with("pollers", "connection_id", "connections"),
        sa.PrimaryKeyConstraint("id", name="pk_pollers"),
        sa.UniqueConstraint("connection_id", name="uq_pollers_connection_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_pollers_due_at", "pollers", ["due_at"])
    op.create_index("ix_pollers_workflow_id", "pollers", ["workflow_id"])

    op.create_table(
        "seen_items",
        sa.Column("poller_id", BigId, nullable=False),
        sa.Column("item", Prose(), nullable=False),
        sa.Column("digests", Json(), nullable=False),
        sa.Column("surveyed", sa.Boolean(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        _goes_with("seen_items", "poller_id", "pollers"),
        sa.PrimaryKeyConstraint("poller_id", "item", name="pk_seen_items"),
    )

    op.create_table(
        "own_writes",
        sa.Column("id", BigId, nullable=False),
        sa.Column("poller_id", BigId, nullable=False),
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("step_key", Prose(), nullable=False),
        sa.Column("item", Prose(), nullable=True),
        sa.Column("digests", Json(), nullable=True),
        sa.Column("linked_from", Prose(), nullable=True),
        sa.Column("noted_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        _goes_with("own_writes", "poller_id", "pollers"),
        sa.PrimaryKeyConstraint("id", name="pk_own_writes"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_own_writes_poller_id_item", "own_writes", ["poller_id", "item"])


def _goes_with(table: str, column: str, owners: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{owners}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE"
    )
