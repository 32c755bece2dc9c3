"""A run's running totals, read and changed only under its row lock.

Lock order, everywhere: runs by ascending id, then their steps.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from jobs.flow.readiness import Joins
from models import clock
from models.bulk import Bulk, bulk_update, matching
from models.run import RunStatus
from models.step import Failure
from models.tables import runs


@dataclass(slots=True)
class Progress:
    id: int
    status: RunStatus
    open_steps: int
    joins: Joins
    error: Failure | None
    started_at: datetime | None
    finished_at: datetime | None

    def conclude(self) -> None:
        """Works the status out from the totals."""
        self.started_at = self.started_at or clock.now()
        if self.open_steps:
            self.status = RunStatus.RUNNING
        else:
            self.status = RunStatus.FAILED if self.error else RunStatus.SUCCEEDED
            self.finished_at = clock.now()

    def row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS} | {"joins": dict(self.joins)}


_COLUMNS = Progress.__slots__

_lock = Bulk(
    runs,
    ["id"],
    lambda rows: (
        select(*runs.c[_COLUMNS])
        .where(matching(runs, rows, "id"))
        .order_by(runs.c.id)
        .with_for_update(of=runs, key_share=True)
    ),
)
_save = bulk_update(runs, ["id"], _COLUMNS[1:])


@contextmanager
def locked_runs(connection: Connection, run_ids: Iterable[int]) -> Iterator[dict[int, Progress]]:
    """Saves on the way out those that changed. Most steps of a chain change nothing."""
    found = _lock(connection, ({"id": run_id} for run_id in set(run_ids)))
    locked = {row.id: Progress(*row) for row in found}
    before = {run_id: progress.row() for run_id, progress in locked.items()}
    yield locked
    after = (progress.row() for progress in locked.values())
    _save(connection, (row for row in after if row != before[row["id"]]))
