"""Runs the nodes that change Runwell's own database, inside the transaction that settles them.

So a step and its effect are saved together or not at all.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from jobs.engine import lease
from jobs.engine.acting import load_records_afresh
from jobs.engine.execute import execute
from jobs.engine.lease import Claim
from jobs.engine.progress import Locked
from jobs.engine.result import Result, given_up
from jobs.engine.undoing import records_in_test, undone
from jobs.records.kinds import kinds_of
from models.database import forget_lookups
from models.step import StepReason
from models.tables import records


def run_local_steps(
    connection: Connection, locked: Locked, claims: Sequence[Claim]
) -> list[Result]:
    """One whose lease has been lost is dropped before it can change anything."""
    if not claims:
        return []
    held = lease.renew(connection, claims)
    # By run, which for the rules of one event is their order of priority.
    claims = sorted((claim for claim in claims if claim.key in held), key=lambda claim: claim.key)
    for organisation_id in {claim.program.organisation_id for claim in claims}:
        kinds_of(organisation_id)  # types are locked before records, as redefining one does
    tests = [claim for claim in claims if claim.run.test]
    live = [claim for claim in claims if not claim.run.test]
    return _run_live(connection, locked, live) + [_run_test(connection, locked, c) for c in tests]


def _run_test(connection: Connection, locked: Locked, claim: Claim) -> Result:
    with undone(connection, claim.program.organisation_id, records_in_test(claim).values()):
        return _run(locked, claim)


def _run_live(connection: Connection, locked: Locked, claims: Sequence[Claim]) -> list[Result]:
    if not claims:
        return []
    # In order of id, so that two workers' batches do not deadlock over the same records.
    if changing := {
        c.run.record_id for c in claims if c.node.type.changes_record and c.run.record_id
    }:
        in_order = select(records.c.id).where(records.c.id.in_(changing)).order_by(records.c.id)
        connection.execute(in_order.with_for_update(key_share=True)).all()
    # Most batches have no failure, and one savepoint for them all saves two round trips a step.
    results = _in_a_savepoint(connection, locked, claims)
    if len(claims) > 1 and any(result.error for result in results):
        return [
            result for claim in claims for result in _in_a_savepoint(connection, locked, [claim])
        ]
    return results


def _in_a_savepoint(
    connection: Connection, locked: Locked, claims: Sequence[Claim]
) -> list[Result]:
    """Stops at the first step that fails, and undoes them all."""
    # Plain SQL, since `begin_nested` compiles each savepoint afresh.
    connection.exec_driver_sql("SAVEPOINT steps")
    results = []
    for claim in claims:
        results.append(_run(locked, claim))
        if results[-1].error:
            connection.exec_driver_sql("ROLLBACK TO SAVEPOINT steps")
            forget_lookups()
            break
    connection.exec_driver_sql("RELEASE SAVEPOINT steps")
    return results


def _run(locked: Locked, claim: Claim) -> Result:
    if locked[claim.run.id].status.is_final:
        return given_up(claim, StepReason.RUN_CANCELLED)
    if claim.node.type.changes_record and claim.needs.record:
        load_records_afresh([claim])  # under the lock, so that `record.count + 1` loses no count
    return execute(claim)
