"""The duties, how often each is rung, and the job that answers a ring."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from sqlalchemy import select, update

from jobs import bell
from jobs.engine.claim import Turns, workflows_with_due_steps
from jobs.engine.shift import Shift
from jobs.runtime.stopping import stopping
from jobs.triggers.pending import dispatch_pending_events
from models import clock
from models.database import db, transaction
from models.duty import DutyRecord
from models.settings import settings


@dataclass(frozen=True, slots=True)
class Duty:
    every: timedelta
    # Does a small batch, and returns whether there may be more. Safe to run twice at once.
    perform: Callable[[], bool]


def _announce_due_steps() -> bool:
    """Retries that have come due, leases that have lapsed, and steps whose ring was lost."""
    if workflows_with_due_steps(db.session.connection()):
        bell.ring_now(bell.STEPS)
    return False


DUTIES = {
    "due_steps": Duty(timedelta(seconds=1), _announce_due_steps),
    "pending_events": Duty(timedelta(seconds=10), dispatch_pending_events),
}


def answer(work: str, rung: bool = True) -> None:
    """The one RQ job. The SQL fallback calls it too, with `rung` false."""
    try:
        if not settings().automation_enabled:
            return
        clock.synchronise(db.session.connection())
        if work == bell.STEPS:
            Shift(*_equipment(), stopping).work()
        elif DUTIES[work].perform():
            bell.ring_now(work)  # back of the line, so that one long duty delays no other
        else:
            _record(work, rung)
    finally:
        db.session.remove()


def overdue_duties(grace: timedelta) -> list[str]:
    last_ran = {record.name: record.ran_at for record in db.session.scalars(select(DutyRecord))}
    db.session.remove()
    now = clock.now()
    return [
        name
        for name, duty in DUTIES.items()
        if name not in last_ran or now - last_ran[name] >= duty.every + grace
    ]


def _record(name: str, rung: bool) -> None:
    times = {"ran_at": clock.now()} | ({"rung_at": clock.now()} if rung else {})
    with transaction() as connection:
        if not connection.execute(update(DutyRecord).filter_by(name=name).values(times)).rowcount:
            db.session.add(DutyRecord(name=name, **times))


@cache
def _equipment() -> tuple[ThreadPoolExecutor, Turns]:
    """Outlives each job, so that threads are reused and turns stay fair."""
    return ThreadPoolExecutor(settings().worker_threads, "step"), Turns()
