"""The duties, when each is rung, and the job that answers a ring."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from jobs import bell
from jobs.engine.claim import Turns, workflows_with_due_steps
from jobs.engine.shift import Shift
from jobs.engine.waiting.delivery import has_notices
from jobs.flow.recurrence import Cron
from jobs.recovery.retention import apply_retention
from jobs.runtime.stopping import stopping
from jobs.triggers.pending import dispatch_pending_events
from jobs.triggers.schedule import fire_due_schedules
from models import clock
from models.database import db, transaction
from models.duty import DutyRecord
from models.settings import settings


@dataclass(frozen=True, slots=True)
class Duty:
    # Does a small batch, and returns whether there may be more. Safe to run twice at once.
    perform: Callable[[], bool]
    every: timedelta | None = None
    cron: str = ""  # in TIMEZONE

    def next_after(self, moment: datetime) -> datetime:
        if self.every:
            return moment + self.every
        return next(Cron(self.cron, settings().timezone).after(moment))


def _announce_due_steps() -> bool:
    """Waits and retries that have come due, lapsed leases, and work whose ring was lost."""
    if workflows_with_due_steps(db.session.connection()) or has_notices():
        bell.ring_now(bell.STEPS)
    return False


DUTIES = {
    "due_steps": Duty(_announce_due_steps, every=timedelta(seconds=1)),
    "schedules": Duty(fire_due_schedules, every=timedelta(seconds=1)),
    bell.PENDING_EVENTS: Duty(dispatch_pending_events, every=timedelta(seconds=10)),
    "retention": Duty(apply_retention, cron="30 3 * * *"),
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
    """This is also how a night on which Runwell was down is made up for."""
    last_ran = {record.name: record.ran_at for record in db.session.scalars(select(DutyRecord))}
    db.session.remove()
    return [
        name
        for name, duty in DUTIES.items()
        if name not in last_ran or duty.next_after(last_ran[name]) + grace <= clock.now()
    ]


def _record(name: str, rung: bool) -> None:
    times = {"ran_at": clock.now()} | ({"rung_at": clock.now()} if rung else {})
    # Two workers that each record a duty's very first run collide, and either will do.
    with suppress(IntegrityError), transaction() as connection:
        if not connection.execute(update(DutyRecord).filter_by(name=name).values(times)).rowcount:
            db.session.add(DutyRecord(name=name, **times))


@cache
def _equipment() -> tuple[ThreadPoolExecutor, Turns]:
    """Outlives each job, so that threads are reused and turns stay fair."""
    return ThreadPoolExecutor(settings().worker_threads, "step"), Turns()
