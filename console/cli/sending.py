"""Stop sending and Resume sending, for when the console is not at hand."""

import click

from console.cli.access import as_member
from jobs.accounts.permissions import require
from jobs.mail import switch
from jobs.mail.sendings import count_unsent
from models.member import Member
from models.role import Permission
from models.settings import settings


@click.group()
def sending() -> None:
    """Stop and resume outgoing mail."""


@sending.command()
@as_member
def stop(member: Member) -> None:
    """Hold all outgoing mail. Everything else keeps running."""
    switch.stop_sending(member)
    _report(member)


@sending.command()
@as_member
def resume(member: Member) -> None:
    """Release the mail that the stop has held."""
    switch.resume_sending(member)
    _report(member)


@sending.command()
@as_member
def status(member: Member) -> None:
    """Say whether sending is stopped, and how many messages are unsent."""
    require(member, Permission.MANAGE_SENDING)
    _report(member)


def _report(member: Member) -> None:
    if not settings().send_enabled:
        state = "stopped by SEND_ENABLED"
    elif stopped_by := member.organisation.sending_stopped_by:
        state = f"stopped by {stopped_by}"
    else:
        state = "on"
    click.echo(f"Sending is {state}. Unsent: {count_unsent(member.organisation_id)}")
