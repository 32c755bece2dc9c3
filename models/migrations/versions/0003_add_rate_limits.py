"""Add rate limits"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Moment, Prose

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("connections", sa.Column("encrypted_token", Prose(), nullable=True))
    op.create_table(
        "paces",
        sa.Column("connection_id", BigId, nullable=False),
        sa.Column("key", Prose(), nullable=False),
        sa.Column("next_at", Moment(), nullable=False),
        sa.Column("backlog_until", Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["connection_id"], ["connections.id"], name="fk_paces_connection_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("connection_id", "key", name="pk_paces"),
    )
    op.create_table(
        "outside_locks",
        sa.Column("key", Prose(), nullable=False),
        sa.Column("until", Moment(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_outside_locks"),
    )
