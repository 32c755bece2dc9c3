"""Give runs a place in their line"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("runs", sa.Column("place_in_line", BigId, nullable=True))
    op.execute(
        "UPDATE runs SET place_in_line = event_id "
        "WHERE concurrency_key IS NOT NULL AND status <> 'succeeded'"
    )
    op.drop_index("ix_runs_in_line", "runs")
    columns = "workflow_id concurrency_key awaits_slot place_in_line id".split()
    only = sa.text("concurrency_key IS NOT NULL AND finished_at IS NULL")
    op.create_index("ix_runs_in_line", "runs", columns, postgresql_where=only, sqlite_where=only)
