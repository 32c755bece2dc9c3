"""Ends waits. The caller holds the runs' locks, so of several that try at once, one wins."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, delete, select, tuple_

from jobs.engine.lease import StepKey
from jobs.flow.endings import Ending
from models import clock
from models.bulk import Bulk, bulk_update
from models.step import StepStatus
from models.tables import steps, waits

_delete_waits = Bulk(
    waits,
    ["run_id", "node"],
    lambda rows: (
        delete(waits)
        .where(tuple_(waits.c.run_id, waits.c.node).in_(select(rows)))
        .returning(waits.c.run_id, waits.c.node)
    ),
)
_make_due = bulk_update(steps, ["run_id", "node"], ["status", "ending", "due_at", "lease"])


def close_waits(connection: Connection, keys: Iterable[StepKey]) -> set[StepKey]:
    """Returns those that were still open."""
    rows = ({"run_id": run_id, "node": node} for run_id, node in keys)
    return {(row.run_id, row.node) for row in _delete_waits(connection, rows)}


def wake(connection: Connection, endings: Mapping[StepKey, Ending]) -> set[StepKey]:
    """Makes the steps due, to resume with these endings. Returns those that were still waiting."""
    woken = close_waits(connection, endings)
    # A worker may just have claimed one as timed out. Clearing its lease refuses that result.
    due = {"status": StepStatus.QUEUED, "due_at": clock.now(), "lease": None}
    _make_due(
        connection, ({"run_id": k[0], "node": k[1], "ending": endings[k]} | due for k in woken)
    )
    return woken
