"""Remember whom a message was written for, what its server renamed it, and where mail was filed"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Prose

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("emails", sa.Column("folder", Prose(), nullable=True))
    op.add_column("waits", sa.Column("reply_seconds", BigId, nullable=True))
    op.add_column("sendings", sa.Column("sandbox", sa.Boolean(), nullable=True))
    op.execute(
        "UPDATE sendings SET sandbox = TRUE "
        "WHERE mailbox_id IN (SELECT id FROM mailboxes WHERE sandbox)"
    )
    op.create_table(
        "message_aliases",
        sa.Column("alias", Prose(), nullable=False),
        sa.Column("sending_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["sending_id"],
            ["sendings.id"],
            name="fk_message_aliases_sending_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("alias", "sending_id", name="pk_message_aliases"),
    )
    op.create_index("ix_message_aliases_sending_id", "message_aliases", ["sending_id"])
