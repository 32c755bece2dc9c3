"""Add sessions and the audit log"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Moment, Prose

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("last_address", Prose(), nullable=True))
    op.create_table(
        "throttles",
        sa.Column("digest", Prose(), nullable=False),
        sa.Column("attempts", BigId, nullable=False),
        sa.Column("ends_at", Moment(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_throttles"),
    )
    op.create_index("ix_throttles_ends_at", "throttles", ["ends_at"])
    op.create_table(
        "audit_entries",
        sa.Column("id", BigId, nullable=False),
        sa.Column("actor", Prose(), nullable=True),
        sa.Column("act", sa.String(32), nullable=False),
        sa.Column("subject", Prose(), nullable=False),
        sa.Column("detail", Prose(), nullable=False),
        sa.Column("via", sa.String(32), nullable=False),
        sa.Column("address", Prose(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_audit_entries_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_audit_entries"),
        sqlite_autoincrement=True,
    )
    for narrowed_by in ([], ["act"], ["actor"], ["subject"]):
        columns = ["organisation_id", *narrowed_by, "id"]
        op.create_index(f"ix_audit_entries_{'_'.join(columns)}", "audit_entries", columns)
