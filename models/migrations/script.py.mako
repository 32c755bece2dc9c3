"""${message}"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Moment, Prose, SortKey

revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades if upgrades else "pass"}
