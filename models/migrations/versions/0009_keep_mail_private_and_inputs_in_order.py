"""Keep mail private wherever it goes, and remember requests' keys and the texts of files"""

from hashlib import sha256

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Moment, Prose

revision = "0009"
down_revision = "0008"

# Where the mailbox is not known, it takes the right to read all mail.
_UNKNOWN = -1
_PRIVATE = "private_to IS NOT NULL"
# Each is a table and its column, which takes `private_to` from where it equals another's.
_PASSES_TO = [
    ("runs", "event_id", "events", "id"),
    ("runs", "parent_id", "runs", "id"),
    ("runs", "id", "runs", "parent_id"),
    ("events", "emitted_by_run_id", "runs", "id"),
    ("events", "id", "(SELECT * FROM runs WHERE trigger_kind = 'called')", "event_id"),
    ("signals", "sent_by_run_id", "runs", "id"),
    (
        "runs",
        "id",
        "(SELECT run_id, private_to FROM signal_receipts JOIN signals ON id = signal_id "
        "WHERE payload IS NOT NULL)",
        "run_id",
    ),
    ("backtest_inputs", "run_id", "runs", "id"),
    ("backtest_inputs", "event_id", "events", "id"),
]


def upgrade() -> None:
    for table in ("runs", "events", "signals", "backtest_inputs"):
        op.add_column(table, sa.Column("private_to", BigId, nullable=True))
    _mark_by_email("backtest_inputs")
    _mark_what_holds_mail()
    op.drop_column("backtest_inputs", "email_id")
    op.drop_column("mailboxes", "refreshing_until")
    only = sa.text("failure_to_review IS NOT NULL")
    for name, leading in [
        ("ix_runs_to_review", "organisation_id workflow_id failure_to_review id"),
        ("ix_runs_recent_failures", "organisation_id"),
    ]:
        op.drop_index(name, "runs")
        columns = [*leading.split(), "finished_at", "private_to"]
        op.create_index(name, "runs", columns, postgresql_where=only, sqlite_where=only)
    _analyse_the_marks()
    _add_file_copies()
    _add_request_keys()


def _mark_by_email(table: str) -> None:
    mailbox = f"coalesce((SELECT mailbox_id FROM emails WHERE emails.id = email_id), {_UNKNOWN})"
    op.execute(f"UPDATE {table} SET private_to = {mailbox} WHERE email_id IS NOT NULL")


def _mark_what_holds_mail() -> None:
    _mark_by_email("runs")
    _mark_by_email("events")
    answers = "sent_by_run_id IS NULL AND sent_by_member_id IS NULL"
    op.execute(f"UPDATE signals SET private_to = {_UNKNOWN} WHERE {answers}")
    # An answer's signal may have expired before its run.
    op.execute(
        f"UPDATE runs SET private_to = {_UNKNOWN} WHERE private_to IS NULL AND id IN "
        "(SELECT run_id FROM signal_receipts JOIN steps USING (run_id, node) WHERE port = 'reply')"
    )
    while sum(_pass_on(*each) for each in _PASSES_TO):
        pass


def _pass_on(table: str, column: str, source: str, source_column: str) -> int:
    mailbox = (
        f"CASE WHEN min(private_to) = max(private_to) THEN min(private_to) ELSE {_UNKNOWN} END"
    )
    marking = (
        f"UPDATE {table} SET private_to = found.mailbox FROM ("
        f"SELECT {source_column} AS link, {mailbox} AS mailbox FROM {source} AS source "
        f"WHERE {_PRIVATE} GROUP BY {source_column}"
        f") AS found WHERE {table}.{column} = found.link AND {table}.private_to IS NULL"
    )
    return op.get_bind().execute(sa.text(marking)).rowcount


def _analyse_the_marks() -> None:
    """Or PostgreSQL takes one row in 200 to be open, and plans members' lists for that."""
    database = op.get_bind()
    if database.dialect.name == "postgresql" and database.scalar(
        sa.text("SELECT max(id) FROM runs")
    ):
        op.execute("ANALYZE runs (private_to), events (private_to)")


def _add_file_copies() -> None:
    copies = op.create_table(
        "file_copies",
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("digest", Prose(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name="fk_file_copies_workflow_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workflow_id", "digest", name="pk_file_copies"),
    )
    op.bulk_insert(copies, [{"workflow_id": id, "digest": digest} for id, digest in _published()])


def _published() -> set[tuple[int, str]]:
    # Nothing says which came from files. These can all be restored, so none is lost.
    versions = sa.table("versions", sa.column("workflow_id"), sa.column("source", Prose()))
    published = sa.select(versions).where(sa.column("number").is_not(None))
    return {
        (id, sha256(source.replace("\r\n", "\n").encode(errors="replace")).hexdigest())
        for id, source in op.get_bind().execute(published.execution_options(yield_per=100))
    }


def _add_request_keys() -> None:
    op.create_table(
        "request_keys",
        sa.Column("id", BigId, nullable=False),
        sa.Column("member_id", BigId, nullable=False),
        sa.Column("key", Prose(), nullable=False),
        sa.Column("digest", Prose(), nullable=False),
        sa.Column("made", Json(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["member_id"], ["members.id"], name="fk_request_keys_member_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_request_keys"),
        sa.UniqueConstraint("member_id", "key", name="uq_request_keys_member_id_key"),
        sqlite_autoincrement=True,
    )
