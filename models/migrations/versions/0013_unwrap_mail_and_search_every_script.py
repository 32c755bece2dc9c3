"""Keep a file's charset and wrapper, and search mail in every script"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json
from models.words import SEARCHED_CHARACTERS, stored_words

revision = "0013"
down_revision = "0012"

_BATCH = 500

_emails = sa.table(
    "emails",
    sa.column("id", sa.BigInteger),
    sa.column("headers", Json),
    *map(sa.column, ("subject", "from_name", "from_address", "text", "words")),
)
_files = sa.table(
    "files", sa.column("email_id", sa.BigInteger), sa.column("position"), sa.column("name")
)


def upgrade() -> None:
    op.add_column("files", sa.Column("charset", sa.Text(), nullable=True))
    op.add_column("files", sa.Column("wrapper", BigId, nullable=True))
    index_again(op.get_bind())


def index_again(connection: sa.Connection) -> None:
    last, changed = 0, False
    batch = sa.select(_emails.c.id, _emails.c.words).order_by(_emails.c.id).limit(_BATCH)
    while rows := connection.execute(batch.where(_emails.c.id > last)).all():
        last = rows[-1].id
        if stale := [row.id for row in rows if not row.words.isascii()]:
            _write_words(connection, stale)
            changed = True
    if changed and connection.dialect.name == "sqlite":  # its triggers do not follow updates
        connection.exec_driver_sql("INSERT INTO email_words (email_words) VALUES ('rebuild')")


def _write_words(connection: sa.Connection, ids: list[int]) -> None:
    names: dict[int, list[str]] = {each: [] for each in ids}
    attached = sa.select(_files.c.email_id, _files.c.name).where(_files.c.email_id.in_(ids))
    for email_id, name in connection.execute(attached.order_by(_files.c.position)):
        names[email_id].append(name)
    start = sa.func.substr(_emails.c.text, 1, SEARCHED_CHARACTERS).label("start")
    read = sa.select(*_emails.c["id", "subject", "from_name", "from_address", "headers"], start)
    written = []
    for email in connection.execute(read.where(_emails.c.id.in_(ids))):
        people = [email.from_name, email.from_address, *email.headers["to"], *email.headers["cc"]]
        words = stored_words([email.subject, *people, *names[email.id]], email.start)
        written.append({"email": email.id, "words": words})
    connection.execute(sa.update(_emails).where(_emails.c.id == sa.bindparam("email")), written)
