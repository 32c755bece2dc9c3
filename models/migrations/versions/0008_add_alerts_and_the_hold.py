"""Add alerts and the hold"""

from typing import Any

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Moment, Prose

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for total in ("runs_finished", "runs_failed"):
        op.add_column("organisations", sa.Column(total, BigId, server_default="0", nullable=False))
    op.create_table(
        "holds",
        sa.Column("id", BigId, nullable=False),
        sa.Column("backup_taken_at", Moment(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_holds"),
        sqlite_autoincrement=True,
    )
    _create_owned(
        "alerts",
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("subject", Prose(), nullable=False),
        sa.Column("title", Prose(), nullable=False),
        sa.Column("detail", Prose(), nullable=False),
        sa.Column("path", Prose(), nullable=False),
        sa.Column("noticed_at", Moment(), nullable=False),
        sa.Column("opened_at", Moment(), nullable=True),
        sa.Column("resolved_at", Moment(), nullable=True),
    )
    op.create_index("ix_alerts_organisation_id_id", "alerts", ["organisation_id", "id"])
    op.create_index(
        "uq_alerts_current",
        "alerts",
        ["organisation_id", "kind", "subject"],
        unique=True,
        postgresql_where=sa.text("resolved_at IS NULL"),
        sqlite_where=sa.text("resolved_at IS NULL"),
    )
    _create_owned(
        "alert_channels",
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("type", sa.String(32), nullable=False),
        sa.Column("kinds", Json(), nullable=False),
        sa.Column("connection", Prose(), nullable=True),
        sa.Column("to", Prose(), nullable=False),
        sa.Column("encrypted_url", Prose(), nullable=True),
        sa.Column("sent_at", Moment(), nullable=True),
        sa.Column("error", Prose(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.UniqueConstraint(
            "organisation_id", "slug", name="uq_alert_channels_organisation_id_slug"
        ),
    )
    _create_owned(
        "alert_messages",
        sa.Column("channel_id", BigId, nullable=False),
        sa.Column("alert_ids", Json(), nullable=False),
        sa.Column("content", Json(), nullable=True),
        sa.Column("attempts", BigId, nullable=False),
        sa.Column("in_doubt", sa.Boolean(), nullable=False),
        sa.Column("due_at", Moment(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["channel_id"],
            ["alert_channels.id"],
            name="fk_alert_messages_channel_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_alert_messages_channel_id", "alert_messages", ["channel_id"])
    _create_owned(
        "expectations",
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("every_seconds", BigId, nullable=False),
        sa.Column("since", Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workflow_id"],
            ["workflows.id"],
            name="fk_expectations_workflow_id",
            ondelete="CASCADE",
        ),
        sa.UniqueConstraint("workflow_id", name="uq_expectations_workflow_id"),
    )


def _create_owned(name: str, *parts: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", BigId, nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        *parts,
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name=f"fk_{name}_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        sqlite_autoincrement=True,
    )
