"""The one transaction of a worker's cycle: results out, new claims in."""

import logging
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy.exc import DBAPIError

from jobs.engine.claim import claim, due_lanes
from jobs.engine.lease import Claim
from jobs.engine.logs import about
from jobs.engine.result import Result, failed
from jobs.engine.settle import settle
from jobs.engine.turns import Lane, Turns
from jobs.flow.failures import PermanentError
from models.database import db, is_away, transaction

log = logging.getLogger(__name__)


def commit(results: Sequence[Result], room: int, turns: Turns, look: bool = True) -> list[Claim]:
    """Claims the results' successors and, if it is to `look`, whatever else is due.

    Raises only when the database is away. The same results can then be given again.
    """
    try:
        return _exchange(results, room, turns, look)
    except Exception as error:
        if is_away(error):
            raise
    # One result that cannot be written must not take the batch down with it.
    for result in results:
        try:
            _exchange([result], 0, turns)
        except Exception as error:
            if is_away(error):
                raise
            _exchange([_unwritable(result, error)], 0, turns)
    return _claim_from_a_sound_workflow(room, turns)


def _exchange(
    results: Sequence[Result], room: int, turns: Turns, look: bool = False
) -> list[Claim]:
    # Asked first, so that a worker with nothing to do never takes SQLite's write lock.
    due = _due(turns) if room and look else {}
    if not results and not due:
        return []
    with transaction() as connection:
        return claim(connection, settle(connection, results), due, room, turns)


def _due(turns: Turns) -> dict[Lane, datetime]:
    due = due_lanes(db.session.connection())
    return {lane: earliest for lane, earliest in due.items() if not turns.is_set_aside(lane)}


def _claim_from_a_sound_workflow(room: int, turns: Turns) -> list[Claim]:
    """A version that this release cannot compile, as in a rolling upgrade, stops no other."""
    while due := _due(turns):
        lane = turns.take(due)
        try:
            with transaction() as connection:
                return claim(connection, [], {lane: due[lane]}, room, turns)
        except Exception as error:
            if is_away(error):
                raise
            log.exception("Workflow %s cannot run here, and is set aside.", lane.workflow_id)
            turns.set_aside(lane)
    return []


def _unwritable(result: Result, error: Exception) -> Result:
    # The database's own message may quote the data, so only its kind is kept.
    cause = type(error.orig).__name__ if isinstance(error, DBAPIError) else str(error)
    log.error(
        "Run %s, step %s: the result could not be stored: %s",
        *result.claim.key,
        cause,
        extra=about(result.claim),
    )
    message = f"The step ran, but its result could not be stored: {cause}."
    return failed(result.claim, PermanentError("unwritable_result", message))
