"""Seal the secrets in stored requests, and count requests for a webhook's limit of rate"""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

from models.cipher import cipher
from models.columns import BigId, Json, Prose
from models.request_secrets import Secrets, concealed_parts, concealed_request, find_secrets
from models.settings import settings
from models.values import dumps

revision = "0018"
down_revision = "0017"

_BATCH = 500


def _table(name: str, plain: str, json: str = "") -> sa.TableClause:
    columns = [*map(sa.column, plain.split()), *(sa.column(each, Json) for each in json.split())]
    return sa.table(name, *columns)


_events = _table("events", "id organisation_id kind", "payload")
_sealed = _table("event_secrets", "id organisation_id encrypted_secrets")
_runs = _table("runs", "id event_id", "error")
_verdicts = _table("verdicts", "id event_id reason")
# Each with the columns that name a row of it.
_OF_RUNS = {
    _table("steps", "run_id node", "input data effects error"): ("run_id", "node"),
    _table("large_data", "run_id node", "data"): ("run_id", "node"),
    _table("loop_items", "run_id node position", "value"): ("run_id", "node", "position"),
    _table("failed_attempts", "id run_id", "error"): ("id", "run_id"),
}


def upgrade() -> None:
    op.add_column("webhooks", sa.Column("counted_since", BigId, nullable=True))
    op.add_column("webhooks", sa.Column("request_count", BigId, nullable=True))
    op.create_table(
        "event_secrets",
        sa.Column("id", BigId, nullable=False),
        sa.Column("encrypted_secrets", Prose(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["id"], ["events.id"], name="fk_event_secrets_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_event_secrets"),
    )
    seal_stored_requests(op.get_bind())


def seal_stored_requests(connection: sa.Connection) -> None:
    requests = sa.select(_events.c.id).where(_events.c.kind == "webhook").order_by(_events.c.id)
    last = 0
    while ids := connection.scalars(requests.where(_events.c.id > last).limit(_BATCH)).all():
        last = ids[-1]
        events = _few_at_a_time(connection, sa.select(_events).where(_events.c.id.in_(ids)))
        if found := {each.id: secrets for each in events if (secrets := _seal(connection, each))}:
            _conceal_in_runs(connection, found)


def _seal(connection: sa.Connection, event: Any) -> Secrets | None:
    """A test's made-up request may have any shape, and is left as it was typed."""
    try:
        secrets = find_secrets(event.payload)
    except (AttributeError, KeyError, TypeError):
        return None
    if not secrets.by_name or not all(isinstance(it, str) for it in secrets.by_name.values()):
        return None
    sealed = cipher(settings().key).encrypt(dumps(secrets.by_name).encode()).decode()
    owned = {"id": event.id, "organisation_id": event.organisation_id}
    connection.execute(sa.insert(_sealed), owned | {"encrypted_secrets": sealed})
    masked = sa.update(_events).values(payload=concealed_request(secrets, event.payload))
    connection.execute(masked.where(_events.c.id == event.id))
    return secrets


def _conceal_in_runs(connection: sa.Connection, by_event: Mapping[int, Secrets]) -> None:
    def conceal(table: sa.TableClause, keys: tuple[str, ...], rows: sa.Select[Any]) -> None:
        names = [each.name for each in table.c if each.name not in (*keys, "event_id")]
        for row in _few_at_a_time(connection, rows).mappings():
            was = {name: row[name] for name in names}
            masked = {
                name: _concealed(by_event[row["event_id"]], name, was[name]) for name in names
            }
            if masked != was:
                which = (table.c[key] == row[key] for key in keys)
                connection.execute(sa.update(table).where(*which).values(masked))

    for table in (_verdicts, _runs):
        conceal(table, ("id",), sa.select(table).where(table.c.event_id.in_(by_event)))
    for table, keys in _OF_RUNS.items():
        rows = sa.select(table, _runs.c.event_id).join(_runs, _runs.c.id == table.c.run_id)
        conceal(table, keys, rows.where(_runs.c.event_id.in_(by_event)))


def _concealed(secrets: Secrets, column: str, value: Any) -> Any:
    """The keys and codes that the engine reads stay as they are."""
    if value and column in ("error", "effects"):
        texts = ("message", "hint", "description", "detail")
        masked = [
            {key: secrets.conceal(part) if key in texts else part for key, part in each.items()}
            for each in (value if column == "effects" else [value])
        ]
        return masked if column == "effects" else masked[0]
    if value and column in ("input", "data"):
        return concealed_parts(secrets, value)
    return secrets.conceal(value)


def _few_at_a_time(connection: sa.Connection, rows: sa.Select[Any]) -> sa.CursorResult[Any]:
    """Each may be 25 MB."""
    return connection.execute(rows, execution_options={"yield_per": 10})
