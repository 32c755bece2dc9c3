"""The `runwell` command. Its context object is the function that creates the app."""

import click

from console.cli import processes


@click.group(commands=[*processes.COMMANDS])
def cli() -> None:
    """Runwell, a self-hosted automation server."""
