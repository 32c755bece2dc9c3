"""The `runwell` command. Its context object is the function that creates the app."""

from typing import Any

import click
from sqlalchemy.exc import DBAPIError

from console.cli import (
    accounts,
    files,
    health,
    pausing,
    processes,
    records,
    recovery,
    reference,
    runs,
    sending,
    waiting,
)
from jobs.refusals import Refusal
from models.settings import BadSettings

_TOPICS = (
    processes,
    accounts,
    files,
    runs,
    pausing,
    recovery,
    waiting,
    records,
    sending,
    health,
    reference,
)


class _PlainErrors(click.Group):
    """What an operator can mend is told in a sentence. A traceback is only for a bug."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly, as `runwell check | head` expects
        except (BadSettings, OSError, Refusal) as error:
            raise click.ClickException(str(error)) from None
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise click.ClickException(f"The database cannot be used: {cause}") from None


@click.group(
    cls=_PlainErrors, commands=[command for topic in _TOPICS for command in topic.COMMANDS]
)
def cli() -> None:
    """Runwell, a self-hosted automation server."""
