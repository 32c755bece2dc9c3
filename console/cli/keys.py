import click

from console.cli.access import open_database
from jobs.accounts.rotation import seal_afresh, unreadable


@click.group()
def key() -> None:
    """Change SECRET_KEY."""


@key.command()
def rotate() -> None:
    """Seal every stored secret afresh under SECRET_KEY.

    First restart every process with the new SECRET_KEY, and the old one in OLD_SECRET_KEYS.
    """
    open_database()
    click.echo(f"Secrets sealed under SECRET_KEY: {seal_afresh():,}.")
    if left := unreadable():
        advice = "No known key opens these. Add theirs to OLD_SECRET_KEYS, or save them again:"
        raise click.ClickException("\n  ".join([advice, *left]))
    click.echo("Nothing stored needs OLD_SECRET_KEYS any more.")
