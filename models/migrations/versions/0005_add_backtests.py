"""Add backtests, test addresses, and the mark on a test's input"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("events", sa.Column("test", sa.Boolean(), nullable=True))
