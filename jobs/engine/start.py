"""Creates runs, with their first steps ready for a worker."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from jobs import bell
from jobs.engine import steps
from jobs.engine.program import Program
from jobs.flow.readiness import Advance, Joins, begin
from models import clock
from models.bulk import bulk_insert, new_ids
from models.event import EventKind
from models.run import RunStatus
from models.tables import runs

_insert_runs = bulk_insert(
    runs,
    "organisation_id workflow_id version_id event_id trigger_kind trigger_node status title test "
    "actor_id language timezone nonce open_steps joins created_at started_at finished_at".split(),
)


@dataclass(frozen=True, slots=True)
class NewRun:
    program: Program
    trigger_node: str
    trigger_kind: EventKind
    event_id: int
    title: str | None
    actor_id: int
    language: str
    timezone: str


def start_runs(connection: Connection, new_runs: Sequence[NewRun]) -> list[int]:
    """Returns their ids, in order."""
    if not new_runs:
        return []
    now = clock.now()
    openings = [_opening(new) for new in new_runs]
    rows = (_run_row(new, *opening, now) for new, opening in zip(new_runs, openings, strict=True))
    run_ids = new_ids(_insert_runs(connection, rows))
    first_steps = []
    for run_id, new, (first, _) in zip(run_ids, new_runs, openings, strict=True):
        first_steps.append(steps.fired(new.program, run_id, new.trigger_node, now))
        first_steps += (steps.off_path(new.program, run_id, node, now) for node in first.skipped)
        first_steps += (steps.queued(new.program, run_id, node, now) for node in first.ready)
    steps.insert_steps(connection, first_steps)
    bell.ring(bell.STEPS)
    return run_ids


def _opening(new: NewRun) -> tuple[Advance, Joins]:
    joins: Joins = {}
    return begin(new.program.graph, joins, new.trigger_node), joins


def _run_row(new: NewRun, first: Advance, joins: Joins, now: datetime) -> dict[str, Any]:
    ended_at = None if first.ready else now  # a trigger that leads nowhere
    return {
        "organisation_id": new.program.organisation_id,
        "workflow_id": new.program.workflow_id,
        "version_id": new.program.version_id,
        "event_id": new.event_id,
        "trigger_kind": new.trigger_kind,
        "trigger_node": new.trigger_node,
        "status": RunStatus.QUEUED if first.ready else RunStatus.SUCCEEDED,
        "title": new.title,
        "test": False,
        "actor_id": new.actor_id,
        "language": new.language,
        "timezone": new.timezone,
        "nonce": secrets.token_hex(16),
        "open_steps": len(first.ready),
        "joins": joins,
        "created_at": now,
        "started_at": ended_at,
        "finished_at": ended_at,
    }
