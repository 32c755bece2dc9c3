"""Retry: a failed run carries on from where it stopped, and repeats nothing that succeeded."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select

from jobs.accounts.audit import audit
from jobs.accounts.permissions import require
from jobs.engine.history import get_run
from jobs.engine.listeners import require_running, require_supported
from jobs.engine.program import program_of
from jobs.engine.progress import lock_runs
from jobs.engine.reopen import misfit_of, offered_program, reopen, unsuccessful_tree
from jobs.refusals import Conflict
from models.audit import Act
from models.database import db, transaction
from models.member import Member
from models.role import Permission
from models.run import UNFINISHED, Run, RunStatus
from models.tables import steps, waits


@dataclass(frozen=True, slots=True)
class RetryPlan:
    """What Retry would do. `newest` is None when no workflow involved has a newer version."""

    run: Run  # the one asked about or, if its failure has spread, the ancestor that it reached
    newest: int | None
    misfit: str | None  # why the newest version cannot be used
    newest_of: str = ""  # the name of the workflow that has it


def plan_retry(member: Member, run_id: int) -> RetryPlan:
    """Raises `Conflict`, saying why, when the run cannot be retried."""
    connection = db.session.connection()
    lineage = lineage_of(get_run(member, run_id))
    top = _run_to_reopen(connection, lineage)
    # The failure may be in a called workflow, and so may the version that mends it.
    for run in [*lineage[: lineage.index(top) + 1], *_failed_callees(lineage[0])]:
        newest = offered_program(connection, run, newest=True)
        if newest.version_id != run.version_id:
            misfit = misfit_of(connection, run, newest)
            return RetryPlan(top, newest.number, misfit, run.workflow.name)
    return RetryPlan(top, None, None)


def retry(member: Member, run_id: int, *, newest: bool = False) -> int:
    """Returns the id of the run that was reopened."""
    require(member, Permission.MANAGE_RUNS)
    run = get_run(member, run_id)
    with transaction():
        reopened = reopen_failed(member, run, newest=newest)
        audit(member, Act.RUN_RETRIED, reopened)
    return reopened


def reopen_failed(member: Member, run: Run, *, newest: bool) -> int:
    run_id, lineage_ids = run.id, [each.id for each in lineage_of(run)]
    with transaction() as connection:
        lock_runs(connection, lineage_ids)
        db.session.expire_all()  # to read them again under their locks
        plan = plan_retry(member, run_id)
        if newest and plan.misfit:
            raise Conflict("does_not_fit", f"Version {plan.newest} does not fit. {plan.misfit}")
        offered = offered_program(connection, plan.run, newest)
        reopen(connection, plan.run, offered, member.email, newest)
        return plan.run.id


def refuse_a_test(run: Run) -> None:
    if run.test:
        raise Conflict("is_test", "A test run cannot be retried or replayed. Test the draft again.")


def _failed_callees(run: Run) -> Sequence[Run]:
    """One for each version."""
    tree = unsuccessful_tree(run.id)
    failed = select(func.min(Run.id)).where(Run.id.in_(select(tree.c.id)), Run.position.is_(None))
    one_each = failed.where(Run.status == RunStatus.FAILED).group_by(Run.version_id)
    return db.session.scalars(select(Run).where(Run.id.in_(one_each)).order_by(Run.id)).all()


def lineage_of(run: Run) -> list[Run]:
    """From the run up to its root."""
    return [run, *(lineage_of(run.parent) if run.parent else ())]


def _run_to_reopen(connection: Connection, lineage: list[Run]) -> Run:
    """A child whose parent is still waiting for it reopens alone. Otherwise its parent does."""
    refuse_a_test(lineage[0])
    if lineage[0].status is not RunStatus.FAILED:
        failed = "errored" if lineage[0].workflow.is_rule else "failed"
        raise Conflict("not_failed", f"Only {failed} runs can be retried.")
    if lineage[-1].expiring:
        raise Conflict("expired", "This run is past its retention, and is being deleted.")
    top = next(run for run in lineage if run.parent_id is None or _is_awaited(connection, run))
    for run in lineage[: lineage.index(top) + 1]:
        if run.status is not RunStatus.FAILED:
            went_on = "has ended without it" if run.status.is_final else "is still going"
            raise Conflict("parent_moved_on", f"Run {run.id}, which started this one, {went_on}.")
        require_running(run.workflow)
        require_supported(program_of(run.version_id).graph.unsupported)
    if _is_still_stopping(connection, top):
        raise Conflict("still_stopping", "Some of its steps are still ending. Try again shortly.")
    return top


def _is_awaited(connection: Connection, child: Run) -> bool:
    waiting = exists().where(waits.c.run_id == child.parent_id, waits.c.node == child.parent_node)
    return connection.execute(select(waiting)).scalar_one()


def _is_still_stopping(connection: Connection, run: Run) -> bool:
    tree = unsuccessful_tree(run.id)
    unfinished = tree.c.status.in_(UNFINISHED)
    in_flight = exists().where(steps.c.run_id == tree.c.id, steps.c.lease.is_not(None))
    return (
        connection.execute(select(tree.c.id).where(unfinished | in_flight).limit(1)).first()
        is not None
    )
