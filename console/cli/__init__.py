"""The `runwell` command. Its context object is the function that creates the app."""

from typing import Any

import click
from sqlalchemy.exc import DBAPIError

from jobs.refusals import Refusal
from models.discovery import defined_in
from models.settings import BadSettings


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
    cls=_PlainErrors,
    commands=[each for topic in defined_in(__name__, "COMMANDS") for each in topic],
)
def cli() -> None:
    """Runwell, a self-hosted automation server."""
