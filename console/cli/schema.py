import json

import click

from jobs.flow.schema import workflow_schema
from jobs.nodes.catalogue import CATALOGUE


@click.command()
def schema() -> None:
    """Print the JSON Schema of workflow files, for a text editor. Needs no database."""
    click.echo(json.dumps(workflow_schema(CATALOGUE), indent=2))
