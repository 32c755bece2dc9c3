"""Dispatches the events that arrived while automation was off, or during a pause."""

from sqlalchemy import delete, literal_column, select

from jobs.engine.dispatch import Delivery, dispatch
from jobs.engine.listeners import listeners_of
from models import clock
from models.database import db, transaction
from models.event import Event, EventStatus, Verdict, VerdictKind
from models.settings import settings

# Each may hold a 25 MB payload, and a short transaction keeps SQLite's writers moving.
_BATCH = 20

_PENDING = (
    select(Event)
    .where(Event.status == literal_column("'pending'"))
    .order_by(Event.id)
    .limit(_BATCH)
)


def dispatch_pending_events() -> bool:
    """Returns whether there may be more."""
    if not settings().automation_enabled or not db.session.scalar(_PENDING):
        return False
    with transaction() as connection:
        locked = _PENDING.with_for_update(skip_locked=True, key_share=True)
        events = db.session.scalars(locked.execution_options(populate_existing=True)).all()
        for event in events:
            for verdict in [each for each in event.verdicts if each.kind is VerdictKind.PENDING]:
                if delivery := _delivery_again(event, verdict):
                    connection.execute(delete(Verdict).filter_by(id=verdict.id))
                    dispatch(connection, [delivery])
            event.status, event.processed_at = EventStatus.PROCESSED, clock.now()
    return len(events) == _BATCH


def _delivery_again(event: Event, verdict: Verdict) -> Delivery | None:
    listener = listeners_of(verdict.workflow_id, f"trigger.{event.kind}").get(verdict.node)
    if listener is None:
        verdict.kind, verdict.delivery_key = VerdictKind.BLOCKED, None  # so it can be sent again
        verdict.reason = f"The published version no longer has the trigger '{verdict.node}'."
        return None
    key = verdict.delivery_key
    return Delivery(event.kind, listener, event.payload, event.actor_id, key, event_id=event.id)
