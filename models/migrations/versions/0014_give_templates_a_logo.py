"""Give templates a logo"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("templates", sa.Column("logo", sa.LargeBinary, nullable=True))
    op.add_column("templates", sa.Column("published_logo", sa.LargeBinary, nullable=True))
