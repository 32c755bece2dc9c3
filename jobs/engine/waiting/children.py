"""Looks after the called run or the iterations of one step, under its run's lock.

It works from what the rows say now, so it can be asked at any time and any number of times.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from jobs.engine import notices
from jobs.engine.give_up import cancel
from jobs.engine.progress import Progress, locked_runs
from jobs.engine.waiting.loops import DEFAULT_CONCURRENCY, start_iterations
from jobs.engine.waiting.wake import wake
from jobs.flow.endings import ChildrenEnded
from models.notice import NoticeKind
from models.run import UNFINISHED, CancelCause, RunStatus
from models.tables import runs, waits
from models.wait import WaitKind

_ACTIVE = [status for status in RunStatus if status.is_active]
_CANCEL_BATCH = 200

_WAIT = select(waits).where(waits.c.run_id == bindparam("run"), waits.c.node == bindparam("node"))
_CHILDREN = (
    select(runs.c.id)
    .where(runs.c.parent_id == bindparam("run"), runs.c.parent_node == bindparam("node"))
    .where(runs.c.status.in_(bindparam("statuses", expanding=True)))
    .limit(bindparam("limit"))
)


def tend_children(connection: Connection, parent: Progress, node: str) -> None:
    def children(statuses: Sequence[RunStatus], limit: int) -> list[int]:
        wanted = {"run": parent.id, "node": node, "statuses": statuses, "limit": limit}
        return list(connection.execute(_CHILDREN, wanted).scalars())

    wait = connection.execute(_WAIT, {"run": parent.id, "node": node}).first()
    look_again = False
    if wait is None:  # the step was given up, or has already resumed
        abandoned = children(UNFINISHED, _CANCEL_BATCH)
        with locked_runs(connection, abandoned) as locked:  # their ending posts the next notice
            cancel(connection, list(locked.values()), CancelCause.PARENT)
    elif wait.kind is WaitKind.LOOP and wait.next_position < wait.item_count:
        limit = wait.concurrency or DEFAULT_CONCURRENCY
        room = limit - len(children(UNFINISHED if wait.concurrency else _ACTIVE, limit))
        # Room is left over at the end of the list, and where a Retry passes over successes.
        look_again = room > 0 and start_iterations(connection, wait, room) < room
    elif not children(UNFINISHED, 1):
        wake(connection, {(parent.id, node): ChildrenEnded()})
    if look_again:
        notices.post(connection, NoticeKind.CHILDREN, [(parent.organisation_id, parent.id, node)])
