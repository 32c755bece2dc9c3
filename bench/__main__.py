import click

from models.discovery import modules_in

_found = (value for module in modules_in("bench") for value in vars(module).values())
click.Group(commands=[each for each in _found if isinstance(each, click.Command)])(
    prog_name="bin/bench"
)
