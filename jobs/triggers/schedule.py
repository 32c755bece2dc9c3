"""Fires schedules. An occurrence and the move to the next are one transaction, so it fires once."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile

from sqlalchemy import Connection, bindparam, select

from jobs.engine.dispatch import Delivery, dispatch
from jobs.engine.listeners import Listener, listeners_of
from jobs.flow.graph import Graph
from jobs.flow.recurrence import Recurrence
from models import clock
from models.database import db, transaction
from models.event import EventKind, VerdictKind
from models.schedule import Schedule
from models.workflow import Workflow

TRIGGER = "trigger.schedule"

# An occurrence counts as missed when it is this late. A restart takes less.
_MISSED_AFTER = timedelta(minutes=1)
# Or this late, if the next one is due as well. The duty itself can be a second or two late.
_OVERTAKEN_AFTER = timedelta(seconds=5)
_SCHEDULES_AT_ONCE = 20
_OCCURRENCES_AT_ONCE = 500

_DUE = (
    select(Schedule)
    .where(Schedule.next_at <= bindparam("now"))
    .order_by(Schedule.next_at)
    .limit(_SCHEDULES_AT_ONCE)
)


@dataclass(frozen=True, slots=True)
class Upcoming:
    node: str
    in_words: str
    times: list[datetime]


def keep_schedules(workflow: Workflow, graph: Graph) -> None:
    """At publishing. A schedule whose rule is unchanged keeps its place."""
    now = clock.now()
    owned = Schedule.within(workflow.organisation_id).filter_by(workflow_id=workflow.id)
    stored = {each.node: each for each in db.session.scalars(owned.with_for_update())}
    for node in graph.listening(TRIGGER):
        recurrence: Recurrence = node.settings.fixed.recurrence
        schedule = stored.pop(node.name, None) or Schedule(
            organisation_id=workflow.organisation_id, workflow_id=workflow.id, node=node.name
        )
        # An occurrence that is already due still fires.
        if schedule.rule != recurrence.rule and not (schedule.next_at and schedule.next_at <= now):
            schedule.next_at = next(recurrence.after(now))
        schedule.rule = recurrence.rule
        db.session.add(schedule)
    for removed in stored.values():
        db.session.delete(removed)


def upcoming(workflow: Workflow, count: int = 5) -> list[Upcoming]:
    """The published version's schedules, each with its next times."""
    listeners = listeners_of(workflow.id, TRIGGER)
    owned = Schedule.within(workflow.organisation_id).filter_by(workflow_id=workflow.id)
    return [
        Upcoming(each.node, recurrence.in_words(), list(islice(_from(each, recurrence), count)))
        for each in db.session.scalars(owned.order_by(Schedule.next_at))
        if each.node in listeners and (recurrence := _recurrence(listeners[each.node]))
    ]


def fire_due_schedules() -> bool:
    """Returns whether there may be more."""
    now = clock.now()
    if not db.session.scalar(_DUE, {"now": now}):
        return False
    with transaction() as connection:
        locked = _DUE.with_for_update(skip_locked=True).execution_options(populate_existing=True)
        schedules = db.session.scalars(locked, {"now": now}).all()
        for schedule in schedules:
            _fire(connection, schedule, now)
    return bool(schedules)


def _fire(connection: Connection, schedule: Schedule, now: datetime) -> None:
    listener = listeners_of(schedule.workflow_id, TRIGGER).get(schedule.node)
    if listener is None:  # its workflow is being deleted
        db.session.delete(schedule)
        return
    recurrence = _recurrence(listener)
    past = takewhile(lambda moment: moment <= now, _from(schedule, recurrence))
    due = list(islice(past, _OCCURRENCES_AT_ONCE))
    schedule.next_at = next(recurrence.after(due[-1]))
    policy = listener.node.settings.fixed.missed
    was_down = now - due[0] > (_OVERTAKEN_AFTER if len(due) > 1 else _MISSED_AFTER)
    if policy == "all" or not was_down:
        deliveries = [_occurrence(listener, moment) for moment in due]
    elif schedule.next_at <= now:  # after a long gap, one trace stands for many
        reason = f"The {len(due)} occurrences from this one on passed while Runwell was down."
        deliveries = [_occurrence(listener, due[0], missed=reason)]
    else:
        reason = f"It passed while Runwell was down, and 'missed' is '{policy}'."
        deliveries = [_occurrence(listener, moment, missed=reason) for moment in due]
        if policy == "latest":
            deliveries[-1] = _occurrence(listener, due[-1])
    for delivery in deliveries:  # one by one, so that `overlap` sees the run before
        dispatch(connection, [delivery])


def _occurrence(listener: Listener, moment: datetime, missed: str | None = None) -> Delivery:
    payload = {"planned_at": moment.astimezone(_recurrence(listener).zone).isoformat()}
    verdict = VerdictKind.MISSED if missed else None
    return Delivery(EventKind.SCHEDULE, listener, payload, verdict=verdict, reason=missed)


def _recurrence(listener: Listener) -> Recurrence:
    recurrence: Recurrence = listener.node.settings.fixed.recurrence
    return recurrence


def _from(schedule: Schedule, recurrence: Recurrence) -> Iterator[datetime]:
    return chain([schedule.next_at], recurrence.after(schedule.next_at))
