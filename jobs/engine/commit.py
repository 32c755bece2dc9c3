"""The one transaction of a worker's cycle: results out, new claims in."""

import logging
from collections.abc import Sequence

from sqlalchemy.exc import DBAPIError

from jobs.engine.claim import Turns, claim, workflows_with_due_steps
from jobs.engine.lease import Claim
from jobs.engine.result import Result, failed
from jobs.engine.settle import settle
from jobs.flow.failures import PermanentError
from models.database import db, is_away, transaction

log = logging.getLogger(__name__)


def commit(results: Sequence[Result], room: int, turns: Turns) -> list[Claim]:
    """Raises only when the database is away. The same results can then be given again."""
    try:
        return _exchange(results, room, turns)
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


def _exchange(results: Sequence[Result], room: int, turns: Turns) -> list[Claim]:
    # Asked first, so that a worker with nothing to do never takes SQLite's write lock.
    due_workflows = _due_workflows(turns) if room else set()
    if not results and not due_workflows:
        return []
    with transaction() as connection:
        return claim(connection, settle(connection, results), due_workflows, room, turns)


def _due_workflows(turns: Turns) -> set[int]:
    return turns.without_set_aside(workflows_with_due_steps(db.session.connection()))


def _claim_from_a_sound_workflow(room: int, turns: Turns) -> list[Claim]:
    """A version that this release cannot compile, as in a rolling upgrade, stops no other."""
    for workflow_id in turns.in_order(_due_workflows(turns)):
        try:
            with transaction() as connection:
                return claim(connection, [], {workflow_id}, room, turns)
        except Exception as error:
            if is_away(error):
                raise
            log.exception("Workflow %s cannot run here, and is set aside for now.", workflow_id)
            turns.set_aside(workflow_id)
    return []


def _unwritable(result: Result, error: Exception) -> Result:
    # The database's own message may quote the data, so only its kind is kept.
    cause = type(error.orig).__name__ if isinstance(error, DBAPIError) else str(error)
    log.error("Run %s, step %s: the result could not be stored: %s", *result.claim.key, cause)
    message = f"The step ran, but its result could not be stored: {cause}."
    return failed(result.claim, PermanentError("unwritable_result", message))
