"""Note which steps have a write on its way"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("steps", sa.Column("has_left", sa.Boolean, nullable=True))
    # Nothing says how far a held step had got, so a write of its may have left.
    op.execute("UPDATE steps SET has_left = true WHERE due_at IS NOT NULL AND lease IS NOT NULL")
