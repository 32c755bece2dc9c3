"""The Health cards. One that is not well says what to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import select

from jobs import bell
from jobs.accounts.permissions import require
from jobs.engine.history import count_live_runs
from jobs.health.beats import SILENT_AFTER
from jobs.health.pulses import oldest_due_step, oldest_pending_event
from jobs.mail.mailboxes import mailboxes_of
from jobs.triggers.polling.pollers import pollers_of
from models import clock
from models.database import db
from models.duty import DutyRecord
from models.event import Event, EventStatus
from models.health import WorkerBeat
from models.hold import is_held
from models.mailbox import Mailbox
from models.member import Member
from models.paging import capped_count
from models.poller import Poller
from models.role import Permission
from models.run import RunStatus
from models.settings import settings

STUCK_AFTER = timedelta(minutes=2)
# The scheduler rings each second, so this much silence is no hiccup.
_SCHEDULER_SILENT_AFTER = timedelta(seconds=30)
# With its backoff, a poller that has failed this often has been failing for about a minute.
_FAILURES_OF_AN_OUTAGE = 6


class Condition(StrEnum):
    OK = "ok"
    DEGRADED = "degraded"
    DOWN = "down"


@dataclass(frozen=True, slots=True)
class Card:
    name: str
    status: Condition
    summary: str
    advice: str | None = None


@dataclass(frozen=True, slots=True)
class MailboxHealth:
    card: Card  # named by its slug
    checked_at: datetime | None  # its last good check


@dataclass(frozen=True, slots=True)
class PollerHealth:
    card: Card  # named WORKFLOW/NODE for a trigger, and CONNECTION/TABLE for an outbox table
    poller: Poller


@dataclass(frozen=True, slots=True)
class Health:
    cards: list[Card]
    events: dict[EventStatus, int]  # each count stops just past `COUNT_CAP`
    runs: dict[RunStatus, int]
    oldest_pending_event: datetime | None
    oldest_due_step: datetime | None
    workers: Sequence[WorkerBeat]
    duties: Sequence[DutyRecord]
    mailboxes: list[MailboxHealth]
    pollers: list[PollerHealth]


def health(member: Member) -> Health:
    require(member, Permission.PUBLISH_WORKFLOWS)
    organisation_id, workers = member.organisation_id, _workers()
    duties = db.session.scalars(select(DutyRecord).order_by(DutyRecord.name)).all()
    event_since, step_since = (
        oldest_pending_event(organisation_id),
        oldest_due_step(organisation_id),
    )
    all_events = Event.within(organisation_id).where(Event.test.is_(None))
    events = {
        status: capped_count(
            (
                all_events
                if status is EventStatus.PROCESSED
                else all_events.where(Event.unprocessed())
            ).filter_by(status=status)
        )
        for status in EventStatus
    }
    return Health(
        cards=[
            _engine(workers),
            _broker(duties),
            _processing(event_since, step_since, events[EventStatus.FAILED]),
        ],
        events=events,
        runs=count_live_runs(organisation_id),
        oldest_pending_event=event_since,
        oldest_due_step=step_since,
        workers=workers,
        duties=duties,
        mailboxes=[_mailbox(each) for each in mailboxes_of(organisation_id)],
        pollers=[PollerHealth(_poller(each), each) for each in pollers_of(organisation_id)],
    )


def engine_card() -> Card:
    """Cheap enough for a banner or a progress dialog. When it is down, runs stay queued."""
    return _engine(_workers())


def mailbox_cards(organisation_id: int) -> list[Card]:
    return [_mailbox(each).card for each in mailboxes_of(organisation_id)]


def poller_cards(organisation_id: int) -> list[Card]:
    """Less those of paused workflows, which are polled but start nothing."""
    pollers = pollers_of(organisation_id)
    return [_poller(each) for each in pollers if not (each.workflow and each.workflow.paused_at)]


def is_alive(worker: WorkerBeat) -> bool:
    return clock.now() - worker.beat_at < SILENT_AFTER


def _workers() -> Sequence[WorkerBeat]:
    return db.session.scalars(select(WorkerBeat).order_by(WorkerBeat.role, WorkerBeat.name)).all()


def _engine(workers: Sequence[WorkerBeat]) -> Card:
    if is_held():
        advice = (
            "Press Release in the banner, or run `runwell release`. "
            "Events and runs wait; nothing is lost."
        )
        return Card("engine", Condition.DOWN, "On hold after a restore", advice)
    alive = [worker for worker in workers if is_alive(worker)]
    working = [worker for worker in alive if worker.automation_enabled]
    if not settings().automation_enabled or (alive and not working):
        advice = "Set AUTOMATION_ENABLED=true and restart. Events and runs wait; nothing is lost."
        return Card("engine", Condition.DOWN, "Automation is switched off", advice)
    for role in ("steps", "duties"):
        if not any(worker.role == role for worker in working):
            summary = f"No worker for {role} is running" if working else "No worker is running"
            advice = (
                "Start `runwell worker`, or read its log. Events and runs wait; nothing is lost."
            )
            return Card("engine", Condition.DOWN, summary, advice)
    return Card("engine", Condition.OK, f"{len(working)} workers are running")


def _broker(duties: Sequence[DutyRecord]) -> Card:
    later = "Work goes on meanwhile, a little later."
    rung = [duty.rung_at for duty in duties if duty.name == "due_steps" and duty.rung_at]
    is_ringing = bool(rung) and clock.now() - rung[0] < _SCHEDULER_SILENT_AFTER
    # A command run beside `runwell up` does not know the address of its private Redis.
    if not (settings().redis_url or is_ringing):
        return Card(
            "broker",
            Condition.DEGRADED,
            "No Redis is set up",
            f"Install Redis, or set REDIS_URL. {later}",
        )
    if settings().redis_url and not bell.is_reachable():
        return Card(
            "broker",
            Condition.DEGRADED,
            "Redis does not answer",
            f"Start Redis, or check REDIS_URL. {later}",
        )
    # With no worker to answer it, the scheduler's silence says nothing.
    if not is_ringing and engine_card().status is Condition.OK:
        return Card(
            "broker",
            Condition.DEGRADED,
            "The scheduler is silent",
            f"Start `runwell scheduler`. {later}",
        )
    return Card("broker", Condition.OK, "Redis answers")


def _processing(event_since: datetime | None, step_since: datetime | None, failed: int) -> Card:
    if any(since and clock.now() - since > STUCK_AFTER for since in (event_since, step_since)):
        advice = (
            "If the engine is down, mend that first. If it is busy, add workers or WORKER_THREADS."
        )
        return Card("processing", Condition.DOWN, "Backlog is stuck", advice)
    if failed:
        advice = "Open them in the Outbox, mend the cause, and press Requeue."
        return Card("processing", Condition.DEGRADED, "Some events have failed", advice)
    return Card(
        "processing", Condition.OK, "Keeping up" if event_since or step_since else "No backlog"
    )


def _mailbox(mailbox: Mailbox) -> MailboxHealth:
    silent_for = timedelta(seconds=4 * settings().mail_check_seconds) + SILENT_AFTER
    if mailbox.read_error or mailbox.send_error:
        summary = "It cannot be read" if mailbox.read_error else "It cannot send"
        advice = (
            f"{mailbox.read_error or mailbox.send_error} Mail waits meanwhile; nothing is lost."
        )
        card = Card(mailbox.slug, Condition.DOWN, summary, advice)
    elif mailbox.source and clock.now() - (mailbox.checked_at or mailbox.connected_at) > silent_for:
        card = Card(
            mailbox.slug,
            Condition.DOWN,
            "Nothing is reading it",
            "Start `runwell worker`, or read its log.",
        )
    else:
        card = Card(mailbox.slug, Condition.OK, "Sandbox" if mailbox.sandbox else "Working")
    return MailboxHealth(card, mailbox.checked_at)


def _poller(poller: Poller) -> Card:
    name = (
        f"{poller.workflow.slug}/{poller.node}"
        if poller.workflow
        else f"{poller.connection_slug}/{poller.subject}"
    )
    if clock.now() - poller.due_at > SILENT_AFTER:
        advice = "Start `runwell worker`, or read its log. It then goes on from where it was."
        return Card(name, Condition.DOWN, "Nothing is polling it", advice)
    if poller.error:
        is_down = poller.needs_a_person or poller.failures >= _FAILURES_OF_AN_OUTAGE
        advice = f"{poller.error} Runwell keeps trying; nothing is lost."
        status = Condition.DOWN if is_down else Condition.DEGRADED
        return Card(name, status, "Its last check failed", advice)
    if poller.warning:
        return Card(name, Condition.DEGRADED, "Some of it cannot be read", poller.warning)
    return Card(name, Condition.OK, "Working" if poller.checked_at else "Starting")
