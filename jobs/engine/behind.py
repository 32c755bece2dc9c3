"""What a queued run is waiting behind."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Select, func, select

from jobs.engine.program import program_of
from jobs.engine.slots import in_line
from models import clock
from models.database import db
from models.run import Run, RunStatus
from models.tables import runs, steps

# Counting further would slow the page, and tell nobody more.
_COUNTED = 1000
_NAMED = 3


@dataclass(frozen=True, slots=True)
class Behind:
    sentence: str
    run_ids: list[int] = field(default_factory=list)  # some of those that hold its slots


def waiting_behind(run: Run) -> Behind | None:
    if run.status is not RunStatus.QUEUED or run.workflow.deleted_at:
        return None
    return _behind_a_limit(run) if run.awaits_slot else _behind_a_backlog(run)


def _behind_a_limit(run: Run) -> Behind:
    line = {"workflow": run.workflow_id, "key": run.concurrency_key}
    holders = in_line(runs.c.id, awaiting=False).order_by(runs.c.id).limit(_NAMED)
    concurrency = program_of(run.workflow.published_version_id).graph.concurrency
    about = f" for '{run.concurrency_key}'" if run.concurrency_key else ""
    sentence = "It is waiting for a slot"
    if concurrency:
        sentence += f": the workflow allows {_counted(concurrency.limit, 'run')} at a time{about}"
    if ahead := _count(in_line(runs.c.id, awaiting=True).where(runs.c.id < run.id), line):
        sentence += f", with {_counted(ahead, 'other', capped=True)} ahead in the line"
    return Behind(f"{sentence}.", list(db.session.scalars(holders, line)))


def _behind_a_backlog(run: Run) -> Behind:
    due_at = db.session.scalar(select(func.min(steps.c.due_at)).filter_by(run_id=run.id))
    earlier = select(steps.c.run_id).where(
        steps.c.workflow_id == run.workflow_id,
        steps.c.due_at <= min(due_at or clock.now(), clock.now()),
        steps.c.run_id != run.id,
    )
    if ahead := _count(earlier, {}):
        backlog = _counted(ahead, "other step", capped=True)
        return Behind(f"It is waiting for a worker, behind {backlog} of this workflow.")
    return Behind("It is next in this workflow, and waiting for a free worker.")


def _count(query: Select[Any], parameters: dict[str, Any]) -> int:
    counting = select(func.count()).select_from(query.limit(_COUNTED + 1).subquery())
    return db.session.execute(counting, parameters).scalar_one()


def _counted(number: int, noun: str, capped: bool = False) -> str:
    amount = f"more than {_COUNTED:,}" if capped and number > _COUNTED else f"{number:,}"
    return f"{amount} {noun}{'' if number == 1 else 's'}"
