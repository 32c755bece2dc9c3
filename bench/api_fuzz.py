"""Schemathesis against our own OpenAPI document, on a throwaway instance with no worker."""

import json
import logging
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import click
from flask import Flask
from werkzeug.serving import make_server

from app import create_app
from jobs.accounts.members import add_member
from jobs.accounts.tokens import add_api_token
from models.migrations import migrate
from models.settings import Settings, override_settings
from tests.support.servers import PostgresServer
from tests.support.world import furnish

# These open a connection to whatever was saved. Saving a mailbox notes where its folder ends.
_CALLS_OUT = "^(save_connection|try_.*|test_.*)$"
# A request can fit its schema and still be refused, as when it names a workflow that is not there.
_NOT_PROMISED = "positive_data_acceptance"
_LEAVING = {"socket.connect", "socket.getaddrinfo", "socket.sendto"}


@click.command("api-fuzz")
@click.option("--examples", default=50, show_default=True, help="For each operation.")
@click.option("--seed", default=1, show_default=True)
@click.option("--postgresql", is_flag=True, help="Instead of SQLite.")
def api_fuzz(examples: int, seed: int, postgresql: bool) -> None:
    """Look for failures, and for answers that the OpenAPI document does not describe."""
    for name in Settings.model_fields:
        os.environ.pop(name.upper(), None)
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()))
        url = stack.enter_context(PostgresServer()).url() if postgresql else ""
        override_settings(RUNWELL_HOME=str(home), DATABASE_URL=url)
        app = create_app()
        token = _furnish(app, home / "schemathesis.toml")
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = make_server("127.0.0.1", 0, app, threaded=True)
        Thread(target=server.serve_forever, daemon=True).start()
        sys.addaudithook(_stay_home)
        command = [
            *(str(Path(sys.executable).with_name("schemathesis")), "run"),
            f"http://127.0.0.1:{server.port}/api/v1/openapi.json",
            f"--header=Authorization: Bearer {token}",
            f"--exclude-operation-id-regex={_CALLS_OUT}",
            *("--checks=all", f"--exclude-checks={_NOT_PROMISED}", "--phases=coverage,fuzzing"),
            *(f"--max-examples={examples}", f"--seed={seed}", "--max-redirects=0"),
            *("--warnings=off", "--suppress-health-check=all"),
        ]
        # Deleting comes last, so that the other operations find their rows.
        rounds = ("--exclude-method=DELETE", "--include-method=DELETE")
        sys.exit(max(subprocess.run([*command, each], cwd=home).returncode for each in rounds))


def _furnish(app: Flask, configuration: Path) -> str:
    """Points each operation's path at rows that exist, or nearly every answer would be a 404."""
    with app.app_context():
        migrate()
        admin = add_member("ada@example.com", "admin")
        calls = furnish(admin, app.test_client()).calls(app)
        token = add_api_token(admin)
    lines = []
    for call in calls:
        if call.is_api and call.arguments:
            parts = re.match(re.sub(r"<(?:id:)?(\w+)>", r"(?P<\1>[^/?]+)", call.rule), call.path)
            assert parts
            found = {k: int(v) if v.isdecimal() else v for k, v in parts.groupdict().items()}
            pinned = (f'"path.{name}" = {json.dumps(value)}' for name, value in found.items())
            operation = f'include-operation-id = "{call.endpoint.removeprefix("api.")}"'
            lines += ["[[operations]]", operation, f"parameters = {{ {', '.join(pinned)} }}"]
    configuration.write_text("\n".join(lines))
    return token


def _stay_home(event: str, arguments: tuple[Any, ...]) -> None:
    """So that an operation which is missing from `_CALLS_OUT` fails, and reaches nothing."""
    if event in _LEAVING:
        raise RuntimeError("This operation calls out. Add it to _CALLS_OUT.")
