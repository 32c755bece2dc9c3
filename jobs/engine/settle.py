"""Applies results to their runs, and works out what runs next."""

from collections.abc import Sequence

from sqlalchemy import Connection

from jobs.engine import steps
from jobs.engine.lease import Claim
from jobs.engine.progress import locked_runs
from jobs.engine.record import record
from jobs.engine.result import Result
from jobs.flow.readiness import advance
from models import clock


def settle(connection: Connection, results: Sequence[Result]) -> list[Claim]:
    """Returns the steps that became ready. `claim` must write them in this same transaction."""
    if not results:
        return []
    now = clock.now()
    successors: list[Claim] = []
    skipped: list[steps.StepRow] = []
    with locked_runs(connection, (result.claim.run.id for result in results)) as locked:
        for result in record(connection, results):
            if not result.status.is_settled:
                continue
            claim, run = result.claim, locked[result.claim.run.id]
            following = advance(claim.program.graph, run.joins, claim.node.name, result.port)
            successors += (_successor(result, name) for name in following.ready)
            skipped += (steps.off_path(claim.program, run.id, n, now) for n in following.skipped)
            run.open_steps += len(following.ready) - 1
            if result.fails_run:
                run.error = run.error or result.error
            run.conclude()
    steps.insert_steps(connection, skipped)
    return successors


def _successor(result: Result, name: str) -> Claim:
    """Takes over what it needs of the data already in hand, which saves reading it back."""
    before = result.claim
    successor = Claim(before.run, before.program, before.program.graph.nodes[name], clock.now())
    successor.trigger = before.trigger
    needed = successor.needs.nodes
    successor.data = {node: data for node, data in before.data.items() if node in needed}
    if result.data is not None and before.node.name in needed:
        successor.data[before.node.name] = result.data
    return successor
