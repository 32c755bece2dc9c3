"""Extend runs and versions, for test runs, notes and flow control"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Prose

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("trial", Json(), nullable=True))
    op.add_column("runs", sa.Column("goes_first", sa.Boolean(), nullable=True))
    with op.batch_alter_table("versions", table_kwargs={"sqlite_autoincrement": True}) as versions:
        versions.alter_column("number", existing_type=BigId, nullable=True)
        versions.add_column(sa.Column("note", Prose(), nullable=True))
