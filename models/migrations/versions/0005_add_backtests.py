"""Add backtests, test addresses, and the mark on a test's input"""

from typing import Any

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Moment, Prose

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("events", sa.Column("test", sa.Boolean(), nullable=True))
    op.create_table(
        "trial_addresses",
        sa.Column("id", BigId, primary_key=True),
        sa.Column("organisation_id", BigId, sa.ForeignKey("organisations.id"), nullable=False),
        _goes_with("workflow"),
        _goes_with("member"),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("token", Prose(), nullable=False, unique=True),
        sa.Column("choices", Json(), nullable=False),
        sa.Column("listens_until", Moment(), nullable=False),
        sa.Column("run_id", BigId),
        sa.Column("refusal", Prose()),
        sa.UniqueConstraint("workflow_id", "node"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "backtests",
        sa.Column("id", BigId, primary_key=True),
        sa.Column("organisation_id", BigId, sa.ForeignKey("organisations.id"), nullable=False),
        _goes_with("workflow"),
        _goes_with("version"),
        _goes_with("member"),
        sa.Column("since", Moment(), nullable=False),
        sa.Column("until", Moment(), nullable=False),
        sa.Column("capped", sa.Boolean(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("due_at", Moment()),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("finished_at", Moment()),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_backtests_workflow_id_id", "backtests", ["workflow_id", "id"])
    unfinished = sa.text("due_at IS NOT NULL")
    op.create_index(
        "ix_backtests_unfinished",
        "backtests",
        ["due_at"],
        postgresql_where=unfinished,
        sqlite_where=unfinished,
    )
    op.create_table(
        "backtest_inputs",
        sa.Column("id", BigId, primary_key=True),
        sa.Column("organisation_id", BigId, nullable=False),
        _goes_with("backtest"),
        sa.Column("event_id", BigId, nullable=False),
        sa.Column("email_id", BigId),
        sa.Column("received_at", Moment(), nullable=False),
        sa.Column("change", sa.String(32)),
        sa.Column("run_id", BigId),
        sa.Column("title", Prose()),
        sa.Column("summary", Prose()),
        sa.Column("comparison", Json()),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_backtest_inputs_backtest_id_change_id",
        "backtest_inputs",
        ["backtest_id", "change", "id"],
    )


def _goes_with(owner: str) -> sa.Column[Any]:
    key = sa.ForeignKey(f"{owner}s.id", ondelete="CASCADE")
    return sa.Column(f"{owner}_id", BigId, key, nullable=False)
