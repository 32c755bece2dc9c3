"""Deletes runs with all that hangs from them, a little to a transaction."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, select, update

from jobs.engine import notices
from models.notice import NoticeKind
from models.tables import events, runs, verdicts

# Runs to a transaction: few enough that other writers are never kept waiting for long.
BATCH = 200


def erase_some(connection: Connection, top_ids: Collection[int]) -> None:
    """Goes from the leaves up, so it takes several calls to reach the top of a large tree."""
    level = list(top_ids)
    children = select(runs.c.id).limit(BATCH)
    while below := list(connection.execute(children.where(runs.c.parent_id.in_(level))).scalars()):
        level = below
    if level != list(top_ids):
        # Retry would take a missing iteration for one that never started, and run it again.
        connection.execute(update(runs).where(runs.c.id.in_(top_ids)).values(expiring=True))
    gone = connection.execute(delete(runs).where(runs.c.id.in_(level)).returning(runs)).all()
    awaited = [run for run in gone if run.parent_id and not run.status.is_final]
    notices.post(
        connection,
        NoticeKind.CHILDREN,
        ((run.organisation_id, run.parent_id, run.parent_node) for run in awaited),
    )
    event_ids = {run.event_id for run in gone if run.position is None}
    started_them = verdicts.c.event_id.in_(event_ids) & verdicts.c.run_id.in_(level)
    connection.execute(delete(verdicts).where(started_them))
    erase_unused_events(connection, event_ids)


def erase_unused_events(connection: Connection, event_ids: Collection[int]) -> None:
    """Those that no run and no verdict needs any more. Their files go with them."""
    needed = (exists().where(table.c.event_id == events.c.id) for table in (runs, verdicts))
    connection.execute(
        delete(events).where(events.c.id.in_(event_ids), *(~each for each in needed))
    )
