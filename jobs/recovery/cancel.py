from jobs import bell
from jobs.accounts.permissions import require
from jobs.engine import give_up
from jobs.engine.history import get_run
from jobs.engine.progress import locked_runs
from jobs.refusals import Conflict
from models.database import transaction
from models.member import Member
from models.role import Permission
from models.run import CancelCause


def cancel(member: Member, run_id: int) -> int:
    """Its approvals are withdrawn at once, and its children are cancelled a moment later."""
    require(member, Permission.MANAGE_RUNS)
    get_run(member, run_id)
    with transaction() as connection, locked_runs(connection, [run_id]) as locked:
        unfinished = [run for run in locked.values() if not run.status.is_final]
        if not unfinished:
            raise Conflict("already_finished", "This run has already finished.")
        give_up.cancel(connection, unfinished, CancelCause.PERSON, member.email)
        bell.ring(bell.STEPS)
    return run_id
