"""Retry, Replay and Cancel. Each prints a run's id, alone on standard output."""

import click

from console.cli.access import as_member
from console.cli.lists import plain
from jobs.accounts.permissions import require
from jobs.recovery.cancel import cancel
from jobs.recovery.replay import ReplayPreview, preview_replay, replay
from jobs.recovery.retry import retry
from models.columns import MAX_ID
from models.database import db
from models.member import Member
from models.role import Permission

_run_argument = click.argument("run_id", metavar="RUN", type=click.IntRange(1, MAX_ID))


@click.command("retry")
@_run_argument
@click.option("--newest", is_flag=True, help="Move to the newest version, if the run fits it.")
@as_member
def retry_run(member: Member, run_id: int, newest: bool) -> None:
    """Carry a failed run on from where it stopped."""
    click.echo(retry(member, run_id, newest=newest))


@click.command("replay")
@_run_argument
@click.option("--yes", is_flag=True, help="Do not ask first.")
@as_member
def replay_run(member: Member, run_id: int, yes: bool) -> None:
    """Start a new run on the same input, which sends everything again."""
    require(member, Permission.MANAGE_RUNS)
    _print_preview(preview_replay(member, run_id))
    db.session.rollback()  # no transaction stays open while a person thinks
    if not yes:
        click.confirm(f"Replay run {run_id}?", abort=True, err=True)
    click.echo(replay(member, run_id))


@click.command("cancel")
@_run_argument
@as_member
def cancel_run(member: Member, run_id: int) -> None:
    """Cancel an unfinished run, with its children and approvals."""
    click.echo(cancel(member, run_id))


def _print_preview(preview: ReplayPreview) -> None:
    repeats = "It would do these again:" if preview.repeats else "The original recorded no effect."
    click.echo(f"A replay is a new run of version {preview.version}. {repeats}", err=True)
    for each in preview.repeats:
        times = "once" if each.times == 1 else f"{each.times:,} times"
        click.echo(f"  {each.node}, {times}: {plain(each.example)}", err=True)
