"""Simulates one step of a backtest, with the engine's own code but outside any run."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace

from sqlalchemy import Connection, insert, select

from jobs.backtests.recorded import RealStep
from jobs.engine import acting
from jobs.engine.execute import execute
from jobs.engine.inputs import load_connections
from jobs.engine.lease import Claim
from jobs.engine.result import Result
from jobs.engine.simulation import must_be_undone
from jobs.engine.start import NewRun, start_runs
from jobs.engine.undoing import undone
from jobs.flow.outcomes import ProducedFile
from jobs.records.views import View
from models import clock
from models.database import db, transaction
from models.event import EventKind
from models.tables import files

# By node: what it produced in this backtest, or the real step whose files stand for them.
Files = Mapping[str, Iterable[ProducedFile] | RealStep]

# A service that is down would otherwise hold each input for half a minute.
_ATTEMPTS_AT_A_READ = 2


def simulate(claim: Claim, records: Iterable[View], produced: Files) -> Result:
    """Settles it, unless it asks for a loop or a call."""
    acting.load_actors([claim])
    acting.load_templates([claim])
    load_connections([claim])
    claim.attempt = claim.node.spec.attempts
    if claim.node.type.effect.does_io:
        return _call_out(claim)
    attaches = "attachments" in claim.node.spec.settings
    if not (attaches or must_be_undone(claim.node)):
        return execute(claim)
    with transaction() as connection, undone(connection, claim.program.organisation_id, records):
        if attaches and claim.actor:
            claim.actor = replace(claim.actor, run_id=_run_holding(connection, claim, produced))
        return execute(claim)


def _call_out(claim: Claim) -> Result:
    claim.attempt = max(claim.attempt - _ATTEMPTS_AT_A_READ + 1, 1)
    while True:
        db.session.rollback()  # no connection is held during the call
        outcome = execute(claim)
        if outcome.due_at is None:
            return outcome
        claim.attempt += outcome.attempt_failed
        claim.postponed_since = outcome.postponed_since
        db.session.rollback()
        time.sleep(max((outcome.due_at - clock.now()).total_seconds(), 0))


def _run_holding(connection: Connection, claim: Claim, produced: Files) -> int:
    """A step finds its attachments through its run, so it gets one until the rollback."""
    run, program = claim.run, claim.program
    stand_in = NewRun(
        program,
        program.graph.triggers[0].name,
        EventKind.MANUAL,
        run.event_id,
        None,
        run.actor_id,
        run.language,
        run.timezone,
        email_id=run.email_id,
        trial=run.trial,
    )
    [run_id] = start_runs(connection, [stand_in])
    for node, made in produced.items():
        owner = {"organisation_id": program.organisation_id, "run_id": run_id, "node": node}
        for position, file in enumerate(_files(connection, made)):
            connection.execute(insert(files), owner | asdict(file) | {"position": position})
    return run_id


def _files(
    connection: Connection, made: Iterable[ProducedFile] | RealStep
) -> Iterable[ProducedFile]:
    if not isinstance(made, RealStep):
        return made
    stored = select(*files.c["name", "type", "content"]).order_by(files.c.position)
    own = stored.filter_by(run_id=made.row.run_id, node=made.row.node)
    return [ProducedFile(*row) for row in connection.execute(own)]
