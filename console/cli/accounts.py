"""Commands for members and their tokens. What a script needs is alone on standard output."""

import click

from console.cli.access import active_member, admins_of, open_database
from jobs.accounts.first_admin import is_unclaimed
from jobs.accounts.members import DEFAULT_ORGANISATION, add_member
from jobs.accounts.tokens import add_api_token, one_time_link
from jobs.mail.system import mail_password_link
from models.token import TokenPurpose


@click.group()
def user() -> None:
    """Add members, and let them back in."""


@user.command("add")
@click.argument("email")
@click.option(
    "--role",
    help="admin, builder, member or a role of your own. "
    "By default admin while the organisation has none, and then member.",
)
@click.option("--org", default=DEFAULT_ORGANISATION, show_default=True, help="Created if need be.")
def add_user(email: str, role: str | None, org: str) -> None:
    """Add a member, and print the link at which they set a password."""
    open_database()
    needs_an_admin = all(map(is_unclaimed, admins_of(org)))
    member = add_member(email, role or ("admin" if needs_an_admin else "member"), org)
    click.echo(f"Added {member.email} as {member.role}. They set a password at:", err=True)
    invitation = one_time_link(member, TokenPurpose.SET_PASSWORD)
    click.echo(invitation)
    if mail_password_link(member.email, invitation):
        click.echo("The link is also being mailed to them.", err=True)


@user.command()
@click.argument("email")
def link(email: str) -> None:
    """Print a new link at which a member sets a password."""
    open_database()
    click.echo(one_time_link(active_member(email), TokenPurpose.SET_PASSWORD))


@click.group()
def token() -> None:
    """Make API tokens."""


@token.command("add")
@click.argument("email")
@click.option("--name", default="Command line", help="Tells it apart on the member's profile.")
def add_token(email: str, name: str) -> None:
    """Print a new API token, which acts as that member."""
    open_database()
    click.echo(add_api_token(active_member(email), name))


COMMANDS = [user, token]
