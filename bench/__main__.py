import click

from bench.loops import loops
from bench.steps import steps
from bench.waits import waits

click.Group(commands=[steps, waits, loops])(prog_name="bin/bench")
