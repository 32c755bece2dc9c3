"""Starts a run, and can stay to see how it ends."""

import time

import click

from console.cli.access import as_member
from console.cli.lists import plain
from jobs.engine.history import get_run
from jobs.engine.waiting.decisions import approvals_of
from jobs.engine.waiting.overview import waits_of
from jobs.flow.reading import read_json
from jobs.triggers.manual import start_manually
from jobs.workflows.library import get_workflow
from models.columns import MAX_ID
from models.database import db
from models.member import Member
from models.run import Run, RunStatus
from models.wait import Wait, WaitKind

_POLL_SECONDS = 0.1
# A living worker takes a run within about a second, even without Redis.
PICKUP_SECONDS = 5


@click.command()
@click.argument("slug")
@click.option("--input", "given", metavar="JSON", default="{}", help="The run's input.")
@click.option(
    "--record", type=click.IntRange(1, MAX_ID), metavar="ID", help="The record to run it on."
)
@click.option("--wait", is_flag=True, help="Stay until it ends, and exit 1 unless it succeeded.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Wait, but only for this long. The run itself goes on.",
)
@as_member
def run(
    member: Member, slug: str, given: str, record: int | None, wait: bool, timeout: float | None
) -> None:
    """Start a run of a published workflow, and print its id."""
    [run_id] = start_manually(member, get_workflow(member, slug), [read_json(given)], record)
    click.echo(run_id)
    if wait or timeout is not None:
        _report(_awaited(member, run_id, float("inf") if timeout is None else timeout))


def _awaited(member: Member, run_id: int, timeout: float) -> Run:
    began, warned = time.monotonic(), False
    told: set[int] = set()
    while not (current := get_run(member, run_id)).status.is_final:
        waited = time.monotonic() - began
        if current.status is RunStatus.QUEUED and waited >= PICKUP_SECONDS and not warned:
            warned = True
            advice = "Is `runwell up` or `runwell worker` running, with automation on?"
            click.echo(f"No worker has picked up run {run_id} yet. {advice}", err=True)
        for wait in waits_of(current).values() if current.status is RunStatus.WAITING else ():
            if wait.id not in told:
                told.add(wait.id)
                click.echo(plain(f"Run {run_id} waits at '{wait.node}' {_for(wait)}."), err=True)
        if waited >= timeout:
            raise click.ClickException(f"Run {run_id} is still {current.status}.")
        db.session.rollback()
        time.sleep(_POLL_SECONDS)
    return current


def _for(wait: Wait) -> str:
    until = f"until {plain(wait.until)}"
    match wait.kind:
        case WaitKind.TIME:
            return until
        case WaitKind.SIGNAL:
            return f"for the signal '{wait.signal_key}', {until}"
        case WaitKind.REPLY:
            return f"for an answer to its email, {until}"
        case WaitKind.APPROVAL:
            approval = {each.node: each for each in approvals_of(wait.run)}[wait.node]
            return f"for approval {approval.id} by {' or '.join(approval.approvers)}, {until}"
        case WaitKind.CALL:
            return "for the workflow that it called"
        case WaitKind.LOOP:
            return f"for its iterations, {wait.item_count:,} in all"


def _report(ended: Run) -> None:
    if ended.status is not RunStatus.SUCCEEDED:
        cause = f" at '{ended.error['node']}': {ended.error['message']}" if ended.error else "."
        raise click.ClickException(plain(f"Run {ended.id} {ended.status}{cause}"))
    click.echo(f"Run {ended.id} succeeded.")


COMMANDS = [run]
