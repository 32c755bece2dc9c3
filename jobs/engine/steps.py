"""The rows with which steps come into being."""

from datetime import datetime
from typing import Any

from jobs.engine.program import Program
from jobs.flow.readiness import Advance
from models.bulk import bulk_insert
from models.step import StepReason, StepStatus
from models.tables import steps

StepRow = dict[str, Any]

insert_steps = bulk_insert(
    steps,
    "run_id node organisation_id workflow_id version_id status reason attempt port due_at lease "
    "started_at finished_at".split(),
)


def fired(program: Program, run_id: int, node: str, now: datetime) -> StepRow:
    return _row(program, run_id, node, StepStatus.SUCCEEDED, attempt=1) | {
        "port": "out",
        "started_at": now,
        "finished_at": now,
    }


def queued(program: Program, run_id: int, node: str, run_created_at: datetime) -> StepRow:
    # Due since its run began, so that a run under way goes ahead of newer ones.
    return _row(program, run_id, node, StepStatus.QUEUED) | {"due_at": run_created_at}


def claimed(
    program: Program, run_id: int, node: str, now: datetime, lease: int, until: datetime
) -> StepRow:
    return _row(program, run_id, node, StepStatus.RUNNING, attempt=1) | {
        "lease": lease,
        "due_at": until,
        "started_at": now,
    }


def off_path(program: Program, run_id: int, node: str, now: datetime) -> StepRow:
    return _row(program, run_id, node, StepStatus.SKIPPED) | {
        "reason": StepReason.OFF_PATH,
        "finished_at": now,
    }


def opening(program: Program, run_id: int, first: Advance, now: datetime) -> list[StepRow]:
    skipped = [off_path(program, run_id, node, now) for node in first.skipped]
    return skipped + [queued(program, run_id, node, now) for node in first.ready]


def _row(program: Program, run_id: int, node: str, status: StepStatus, attempt: int = 0) -> StepRow:
    return {
        "run_id": run_id,
        "node": node,
        "organisation_id": program.organisation_id,
        "workflow_id": program.workflow_id,
        "version_id": program.version_id,
        "status": status,
        "attempt": attempt,
    }
