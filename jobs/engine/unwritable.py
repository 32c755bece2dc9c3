"""Narrows a failed commit down to the result that caused it, so that only its step fails."""

import logging
from collections import defaultdict, deque
from collections.abc import Sequence

from sqlalchemy.exc import DBAPIError

from jobs.engine.logs import about
from jobs.engine.result import Result, failed
from jobs.engine.turns import Lane
from jobs.flow.failures import PermanentError

log = logging.getLogger(__name__)

_CODE = "unwritable_result"


class FailedBatches:
    """Results that are committed apart from the rest: by workflow, and then each alone."""

    def __init__(self) -> None:
        self._batches: deque[list[Result]] = deque()

    def __bool__(self) -> bool:
        return bool(self._batches)

    def pop(self) -> list[Result]:
        return self._batches.popleft()

    def put_back(self, batch: list[Result]) -> None:
        self._batches.appendleft(batch)

    def split(self, batch: Sequence[Result]) -> None:
        by_workflow: defaultdict[Lane, list[Result]] = defaultdict(list)
        for result in batch:
            by_workflow[result.claim.lane].append(result)
        if len(by_workflow) > 1:
            self._batches.extendleft(by_workflow.values())  # most of these are sound, and go first
        else:
            self._batches.extend([result] for result in batch)


def as_unwritable(result: Result, error: Exception) -> Result | None:
    """The failure to store in its place, or None if it is that failure."""
    # The database's own message may quote the data, so only its kind is kept.
    cause = type(error.orig).__name__ if isinstance(error, DBAPIError) else str(error)
    log.error(
        "Run %s, step %s: the result could not be stored: %s",
        *result.claim.key,
        cause,
        extra=about(result.claim),
    )
    if result.error and result.error["code"] == _CODE:
        return None
    message = f"The step ran, but its result could not be stored: {cause}."
    return failed(result.claim, PermanentError(_CODE, message))
