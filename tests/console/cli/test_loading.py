import subprocess
import sys

import click

from console.cli import cli
from models.discovery import modules_in


def test_every_command_that_is_written_is_listed_under_its_own_name():
    found = [value for module in modules_in("console.cli") for value in vars(module).values()]
    written = {each for each in found if isinstance(each, click.Command)} | {cli}
    inner = {each for group in written for each in getattr(group, "commands", {}).values()}
    assert written - inner == {cli}
    assert all(name == command.name for name, command in cli.commands.items())


def test_a_command_loads_neither_the_pages_nor_the_migrations():
    script = (
        "import sys, app; app.create_app(serving=False); app.cli.commands['run'];"
        "print(*{'console.pages', 'console.api', 'alembic'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == ""
