"""Add batches and run search"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Moment, Prose

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _create_batches()
    op.create_table(
        "title_bitmaps",
        sa.Column("block", BigId, nullable=False),
        sa.Column("key", BigId, nullable=False),
        sa.Column("runs", BigId, nullable=False),
        sa.Column("bits", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("block", "key", name="pk_title_bitmaps"),
    )


def _create_batches() -> None:
    op.create_table(
        "batches",
        sa.Column("id", BigId, nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.Column("action", sa.String(32), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("newest", sa.Boolean(), nullable=False),
        sa.Column("per_minute", BigId, nullable=False),
        sa.Column("due_at", Moment()),
        sa.Column("workflow", Prose()),
        sa.Column("run_status", sa.String(32)),
        sa.Column("step", Prose()),
        sa.Column("code", Prose()),
        sa.Column("since", Moment()),
        sa.Column("until", Moment(), nullable=False),
        sa.Column("total", BigId, nullable=False),
        sa.Column("done", BigId, nullable=False),
        sa.Column("skipped", BigId, nullable=False),
        sa.Column("by", Prose(), nullable=False),
        sa.Column("member_id", BigId, nullable=False),
        sa.Column("stopped_because", Prose()),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("finished_at", Moment()),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_batches_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_batches"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_batches_organisation_id_id", "batches", ["organisation_id", "id"])
    running = sa.text("due_at IS NOT NULL")
    op.create_index(
        "ix_batches_due", "batches", ["due_at"], postgresql_where=running, sqlite_where=running
    )
    op.create_table(
        "batch_items",
        sa.Column("batch_id", BigId, nullable=False),
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("outcome", sa.String(32), nullable=False),
        sa.Column("reason", Prose()),
        sa.Column("result_id", BigId),
        sa.ForeignKeyConstraint(
            ["batch_id"], ["batches.id"], name="fk_batch_items_batch_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("batch_id", "run_id", name="pk_batch_items"),
    )
    op.create_index(
        "ix_batch_items_batch_id_outcome_run_id", "batch_items", ["batch_id", "outcome", "run_id"]
    )
