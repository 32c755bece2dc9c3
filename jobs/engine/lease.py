"""A claim is a lease on a step. It lapses unless its worker renews it, and another takes over.

Every write by a worker names the lease's token, so one that was frozen and wakes up is refused.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Subquery, bindparam, update

from jobs.engine.program import Program
from jobs.flow.declaration import Actor, PublishedTemplate
from jobs.flow.endings import Ending
from jobs.flow.graph import Needs, Node
from models import clock
from models.bulk import Bulk, matching
from models.run import RetryRecord, RunStatus
from models.settings import settings
from models.tables import runs, steps

# One takeover is bad luck. After two the step may be what kills workers, so it runs on its own.
RUNS_ALONE_AFTER = 2
FAILS_AT_TAKEOVER = 5

StepKey = tuple[int, str]


@dataclass(frozen=True, slots=True)
class RunFacts:
    """The columns of a run that its steps need, as they were when the first was claimed."""

    id: int
    event_id: int
    nonce: str
    test: bool
    trial: dict[str, Any] | None
    goes_first: bool | None
    language: str
    timezone: str
    created_at: datetime
    signals_since: datetime | None
    parent_id: int | None
    parent_node: str | None
    position: int | None
    outer_runs: dict[str, int] | None
    actor_id: int
    record_id: int | None
    email_id: int | None
    depth: int
    retries: list[RetryRecord] | None
    status: RunStatus


RUN_FACTS = [runs.c[name] for name in RunFacts.__slots__]


@dataclass(slots=True, eq=False)
class Claim:
    run: RunFacts
    program: Program
    node: Node
    started_at: datetime
    claimed_at: datetime
    lease: int = 0
    attempt: int = 1
    takeovers: int = 0
    postponed_since: datetime | None = None
    ending: Ending | None = None  # set when the step is resuming from a wait
    # What the node reads: handed on by the step before it where possible, otherwise loaded.
    trigger: dict[str, Any] | None = None
    data: dict[str, Any] = field(default_factory=dict)
    item: Any = None
    record: dict[str, Any] | None = None
    actor: Actor | None = None
    mailboxes_read: set[int] = field(default_factory=set)  # by its node: see `Context`
    template: PublishedTemplate | None = None
    connection: Row[Any] | None = None
    last_request: Any = None  # after a Retry, the failed attempt that last reached the outside

    @property
    def key(self) -> StepKey:
        return self.run.id, self.node.name

    @property
    def needs(self) -> Needs:
        return self.program.graph.needs(self.node.name)

    @property
    def runs_alone(self) -> bool:
        return RUNS_ALONE_AFTER <= self.takeovers < FAILS_AT_TAKEOVER

    def identity(self) -> dict[str, Any]:
        return {"run_id": self.run.id, "node": self.node.name, "lease": self.lease}


def new_lease(now: datetime) -> tuple[int, datetime]:
    """A token, and when it lapses."""
    return secrets.randbits(62), now + timedelta(seconds=settings().lease_seconds)


def still_held(rows: Subquery) -> ColumnElement[bool]:
    return matching(steps, rows, "run_id", "node", "lease")


def _changing_held_steps(**changes: Any) -> Bulk:
    return Bulk(
        steps,
        ("run_id", "node", "lease"),
        lambda rows: (
            update(steps)
            .where(still_held(rows))
            .values(due_at=bindparam("due"), **changes)
            .returning(steps.c.run_id, steps.c.node)
        ),
    )


_move_deadline = _changing_held_steps()
_release = _changing_held_steps(lease=None)


def renew(connection: Connection, claims: Iterable[Claim]) -> set[StepKey]:
    """Returns the steps that are still ours."""
    _, until = new_lease(clock.now())
    renewed = _move_deadline(connection, map(Claim.identity, claims), due=until)
    return {(run_id, node) for run_id, node in renewed}


def hand_back(connection: Connection, claims: Iterable[Claim]) -> None:
    """For steps that never started: the next claim does not count as a takeover."""
    _release(connection, map(Claim.identity, claims), due=clock.now())


def abandon(connection: Connection, claims: Iterable[Claim]) -> None:
    """For steps that started and will not finish: they are taken over without waiting."""
    _move_deadline(connection, map(Claim.identity, claims), due=clock.now())
