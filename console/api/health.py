"""The Health cards, and the figures behind them."""

from dataclasses import asdict, dataclass

from console.api.answers import Time, time_of
from console.api.routing import Routes
from jobs.health.cards import Card, Condition, is_alive
from jobs.health.report import health
from models.member import Member

routes = Routes()


@dataclass
class WorkerState:
    name: str
    role: str
    alive: bool
    beat_at: Time


@dataclass
class DutyState:
    name: str
    ran_at: Time | None


@dataclass
class SourceState:
    """Named by a mailbox's slug, WORKFLOW/NODE or CONNECTION/TABLE.

    `checked_at` is its last good check.
    """

    name: str
    status: Condition
    summary: str
    advice: str | None
    checked_at: Time | None


@dataclass
class HealthReport:
    """`events` and `runs` are counts by status, each of which stops at 10,001."""

    cards: list[Card]
    events: dict[str, int]
    runs: dict[str, int]
    oldest_pending_event: Time | None
    oldest_due_step: Time | None
    workers: list[WorkerState]
    duties: list[DutyState]
    mailboxes: list[SourceState]
    pollers: list[SourceState]
    conditions: list[SourceState]


@routes("GET", "/health")
def get_health(member: Member) -> HealthReport:
    """Read the Health cards

    It is 200 whatever they say. A card that is not `ok` has `advice`.
    """
    found = health(member)
    return HealthReport(
        cards=found.cards,
        events={status.value: count for status, count in found.events.items()},
        runs={status.value: count for status, count in found.runs.items()},
        oldest_pending_event=time_of(found.oldest_pending_event),
        oldest_due_step=time_of(found.oldest_due_step),
        workers=[
            WorkerState(worker.name, worker.role, is_alive(worker), time_of(worker.beat_at))
            for worker in found.workers
        ],
        duties=[DutyState(duty.name, time_of(duty.ran_at)) for duty in found.duties],
        mailboxes=[
            SourceState(**asdict(each.card), checked_at=time_of(each.checked_at))
            for each in found.mailboxes
        ],
        pollers=[
            SourceState(**asdict(each.card), checked_at=time_of(each.poller.checked_at))
            for each in found.pollers
        ],
        conditions=[SourceState(**asdict(each.card), checked_at=None) for each in found.conditions],
    )
