import click

from bench.steps import steps

click.Group(commands=[steps])(prog_name="bin/bench")
