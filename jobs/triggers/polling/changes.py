"""Turns a page of items into one event for each that has changed since it was last seen."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from jobs.connectors.feeds import Item, Page, digest_of
from jobs.engine.dispatch import Delivery, dispatch
from jobs.engine.listeners import Listener, listeners_of
from jobs.triggers.polling.echoes import Echoes, await_answers
from jobs.triggers.polling.turn import Turn, TurnLost
from models import clock
from models.bulk import bulk_insert, bulk_update
from models.database import db
from models.event import EventKind, VerdictKind
from models.poller import SeenItem
from models.tables import metadata

_seen = metadata.tables[SeenItem.__tablename__]
_insert_seen = bulk_insert(_seen, ["organisation_id", "poller_id", "item", "digests"])
_update_seen = bulk_update(_seen, ["poller_id", "item"], ["digests"])


def listener_of(turn: Turn) -> Listener:
    listener = listeners_of(turn.poller.workflow_id).get(turn.poller.node)
    if listener is None:  # its workflow is being deleted
        raise TurnLost
    return listener


def follow(turn: Turn, pages: Iterable[Page], every: timedelta) -> timedelta:
    """Holds one page at a time. Returns how long to rest."""
    db.session.rollback()
    for page in pages:
        fetched_at = clock.now()
        if page.items:
            await_answers(turn, fetched_at)
        with turn.advancing(cursor=page.cursor) as connection:
            _deliver(connection, turn, page, fetched_at)
        if turn.is_over and not page.is_last:
            return timedelta()
    return every


def _deliver(connection: Connection, turn: Turn, page: Page, fetched_at: datetime) -> None:
    poller, listener = turn.poller, listener_of(turn)
    items = {item.id: item for item in page.items}
    stored = select(_seen.c.item, _seen.c.digests).filter_by(poller_id=poller.id)
    seen = dict(connection.execute(stored.where(_seen.c.item.in_(items))).all())
    echoes = Echoes(connection, poller.id, items)
    deliveries, rows = [], []
    for item in items.values():
        before = seen.get(item.id, {})
        digests = {key: digest_of(item.values.get(name)) for key, name in page.fields.items()}
        changed = [key for key, digest in digests.items() if digest != before.get(key)]
        if changed or item.id not in seen:
            was = {page.fields[key]: before.get(key) for key in changed}
            deliveries.append(_delivery(turn, listener, item, was, echoes))
            filled = {key: digest for key, digest in digests.items() if digest}
            own = {"organisation_id": poller.organisation_id, "poller_id": poller.id}
            rows.append(own | {"item": item.id, "digests": filled})
    _insert_seen(connection, (row for row in rows if row["item"] not in seen))
    _update_seen(connection, (row for row in rows if row["item"] in seen))
    echoes.forget(fetched_at, all_read=page.is_last)
    dispatch(connection, deliveries)


def _delivery(
    turn: Turn, listener: Listener, item: Item, was: dict[str, str | None], echoes: Echoes
) -> Delivery:
    """`was` has the earlier digest of each field that changed."""
    causes = {name: echoes.cause_of(item, name, digest) for name, digest in was.items()}
    slug = listener.program.slug
    news = {name: it for name, it in causes.items() if it is None or slug not in it.workflows}
    # A person's edit begins a new chain, whatever else was written beside it.
    chains: Sequence[Sequence[str]] = [it.workflows if it else () for it in news.values()]
    caused_by = sorted({each for chain in chains for each in chain}) if all(chains) else []
    payload = {"item": item.shown, "changed": list(news or was), "caused_by": caused_by}
    delivery = Delivery(EventKind(turn.poller.kind), listener, payload)
    if not news and (cause := next(iter(causes.values()), None)):
        delivery.verdict = VerdictKind.OWN_CHANGE
        delivery.reason = f"Run {cause.run_id} made this change, and this workflow led to that run."
    return delivery
