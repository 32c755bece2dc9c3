"""Retry: a failed run carries on from where it stopped, and repeats nothing that succeeded."""

from dataclasses import dataclass

from sqlalchemy import Connection, exists, select

from jobs.accounts.permissions import require
from jobs.engine.history import get_run
from jobs.engine.program import Program, program_of
from jobs.engine.progress import locked_runs
from jobs.engine.reopen import misfit_of, newest_program, reopen, unsuccessful_tree
from jobs.refusals import Conflict
from models import clock
from models.database import db, transaction
from models.member import Member
from models.role import Permission
from models.run import RetryRecord, Run, RunStatus
from models.tables import steps, waits


@dataclass(frozen=True, slots=True)
class RetryPlan:
    """What Retry would do. `newest` is None when neither run has a newer version."""

    run: Run  # the one asked about or, if its failure has spread, the ancestor that it reached
    newest: int | None
    misfit: str | None  # why the newest version cannot be used


def plan_retry(member: Member, run_id: int) -> RetryPlan:
    """Raises `Conflict`, saying why, when the run cannot be retried."""
    connection = db.session.connection()
    lineage = _lineage(get_run(member, run_id))
    top = _run_to_reopen(connection, lineage)
    # The failure may be in a called workflow, and so may the version that mends it.
    for run in lineage[: lineage.index(top) + 1]:
        newest = newest_program(connection, run)
        if newest.version_id != run.version_id:
            return RetryPlan(top, newest.number, misfit_of(connection, run, newest))
    return RetryPlan(top, None, None)


def retry(member: Member, run_id: int, *, newest: bool = False) -> int:
    """Returns the id of the run that was reopened."""
    require(member, Permission.MANAGE_RUNS)
    lineage_ids = [run.id for run in _lineage(get_run(member, run_id))]
    with transaction() as connection:
        with locked_runs(connection, lineage_ids):
            db.session.expire_all()
        plan = plan_retry(member, run_id)
        if newest and plan.misfit:
            raise Conflict("does_not_fit", f"Version {plan.newest} does not fit. {plan.misfit}")
        program = _program(connection, plan.run, newest)
        record = RetryRecord(
            at=clock.now().isoformat(), by=member.email, from_version=0, version=0, newest=newest
        )
        reopen(connection, plan.run, program, record)
        return plan.run.id


def _program(connection: Connection, run: Run, newest: bool) -> Program:
    offered = newest_program(connection, run)
    fits = newest and not misfit_of(connection, run, offered)
    return offered if fits else program_of(run.version_id)


def _lineage(run: Run) -> list[Run]:
    """From the run up to its root."""
    return [run, *(_lineage(run.parent) if run.parent else ())]


def _run_to_reopen(connection: Connection, lineage: list[Run]) -> Run:
    """A child whose parent is still waiting for it reopens alone. Otherwise its parent does."""
    if lineage[0].status is not RunStatus.FAILED:
        raise Conflict("not_failed", "Only failed runs can be retried.")
    if lineage[-1].expiring:
        raise Conflict("expired", "This run is past its retention, and is being deleted.")
    for run in lineage:
        if run.status is not RunStatus.FAILED:
            went_on = "has ended without it" if run.status.is_final else "is still going"
            raise Conflict("parent_moved_on", f"Run {run.id}, which started this one, {went_on}.")
        if run.workflow.paused_at:
            raise Conflict("paused", f"'{run.workflow.name}' is paused. Resume it first.")
        awaited = exists().where(waits.c.run_id == run.parent_id, waits.c.node == run.parent_node)
        if run.parent_id is None or connection.execute(select(awaited)).scalar():
            break
    if _is_still_stopping(connection, run):
        raise Conflict("still_stopping", "Some of its steps are still ending. Try again shortly.")
    return run


def _is_still_stopping(connection: Connection, run: Run) -> bool:
    tree = unsuccessful_tree(run.id)
    unfinished = tree.c.status.in_([status for status in RunStatus if not status.is_final])
    in_flight = exists().where(steps.c.run_id == tree.c.id, steps.c.lease.is_not(None))
    return (
        connection.execute(select(tree.c.id).where(unfinished | in_flight).limit(1)).first()
        is not None
    )
