"""Gives stored events their verdicts, and so their runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, delete, select, update

from jobs.engine.dispatch import Delivery, dispatch
from jobs.engine.listeners import Listener, listener_at
from jobs.records.staging import subscriptions_to, why_deaf
from models import clock
from models.event import VerdictKind
from models.tables import events, runs, verdicts, workflows

MAX_TRACE_DEPTH = 2


def give_verdicts(connection: Connection, event_ids: Sequence[int]) -> None:
    """An outbox event is heard by the rules that listen now. Any other awaits a pending verdict."""
    earlier = defaultdict(list)
    for verdict in connection.execute(select(verdicts).where(verdicts.c.event_id.in_(event_ids))):
        earlier[verdict.event_id].append(verdict)
    fresh = [event_id for event_id in event_ids if event_id not in earlier]
    found = connection.execute(select(events).where(events.c.id.in_(fresh)).order_by(events.c.id))
    deliveries = [
        delivery for event in found.all() for delivery in _to_listeners(connection, event)
    ]
    dispatch(connection, deliveries)
    if unheard := set(fresh) - {delivery.event_id for delivery in deliveries}:
        connection.execute(
            update(events).where(events.c.id.in_(unheard)).values(unheard_at=clock.now())
        )
    # One at a time: each may hold a 25 MB payload, and `overlap` must see the run before.
    for event_id in sorted(earlier):
        event = connection.execute(select(events).filter_by(id=event_id)).one()
        for verdict in earlier[event_id]:
            if verdict.kind is VerdictKind.PENDING:
                _judge_again(connection, event, verdict)


def _to_listeners(connection: Connection, event: Any) -> Iterator[Delivery]:
    payload = event.payload
    project = payload["record"] and payload["record"]["project"]
    for subscription in subscriptions_to(event.organisation_id, event.topic):
        if why_deaf(subscription, event.record_type, project, payload["changes"]):
            continue
        if listener := listener_at(subscription.workflow_id, subscription.node):
            yield _delivery(connection, event, listener)


def _judge_again(connection: Connection, event: Any, verdict: Any) -> None:
    own = verdicts.c.id == verdict.id
    listener = listener_at(verdict.workflow_id, verdict.node)
    if listener is None or not listener.takes(event):
        reason = f"The workflow no longer listens with its trigger '{verdict.node}'."
        blocked = update(verdicts).where(own).values(kind=VerdictKind.BLOCKED, reason=reason)
        connection.execute(blocked.values(delivery_key=None))  # so that it can be sent again
        return
    connection.execute(delete(verdicts).where(own))
    delivery = _delivery(connection, event, listener)
    delivery.key = verdict.delivery_key
    dispatch(connection, [delivery])


def _delivery(connection: Connection, event: Any, listener: Listener) -> Delivery:
    """It names no actor, so the run acts as the rule's owner and not as whoever made the change."""
    delivery = Delivery(
        event.kind,
        listener,
        event.payload,
        record_id=event.record_id,
        depth=event.depth,
        event_id=event.id,
    )
    if event.depth > MAX_TRACE_DEPTH:
        emitter = select(workflows.c.name).join(runs).where(runs.c.id == event.emitted_by_run_id)
        delivery.blocked_because = (
            f'Blocked: {event.payload["event"]} from rule "{connection.scalar(emitter)}" '
            f"would run at trace depth {event.depth} (maximum {MAX_TRACE_DEPTH})"
        )
    return delivery
