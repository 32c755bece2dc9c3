"""Let mail and notifications expire, and remember a restore after its release"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Moment, Prose

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("holds", sa.Column("released_at", Moment(), nullable=True))
    op.add_column("events", sa.Column("in_doubt", sa.Boolean(), nullable=True))
    op.add_column("pollers", sa.Column("in_doubt", sa.Boolean(), nullable=True))
    op.add_column("mailboxes", sa.Column("read_up_to", Moment(), nullable=True))
    op.add_column("mailboxes", sa.Column("keep_mail_seconds", BigId, nullable=True))
    op.add_column("notifications", sa.Column("expires", sa.Boolean(), nullable=True))
    for name, table, columns, where in (
        ("ix_notifications_to_expire", "notifications", ["created_at"], "expires IS NOT NULL"),
        ("ix_waits_reply_deadline", "waits", ["organisation_id", "until"], "reply_key IS NOT NULL"),
    ):
        only = sa.text(where)
        op.create_index(name, table, columns, postgresql_where=only, sqlite_where=only)
    op.create_table(
        "deleted_emails",
        sa.Column("mailbox_id", BigId, nullable=False),
        sa.Column("fingerprint", Prose(), nullable=False),
        sa.ForeignKeyConstraint(
            ["mailbox_id"],
            ["mailboxes.id"],
            name="fk_deleted_emails_mailbox_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("mailbox_id", "fingerprint", name="pk_deleted_emails"),
    )
