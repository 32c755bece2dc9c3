"""Restate in its fastest set-up, with its telemetry off and every port on loopback.

It still asks GitHub for its latest release on starting, and has no setting against that.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import urllib3

from bench.peers import environment
from tests.support.servers import eventually, free_port, is_listening

_SERVER = "@restatedev/restate-server@1.8.1"
_PACKAGES = "restate-sdk==1.5.5", "granian==3.0.0", "uvloop==0.24.0", "aiohttp==3.14.5"
_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "RESTATE_DISABLE_TELEMETRY": "true"}


def install() -> tuple[Path, Path]:
    """Gives the server's program, and that which serves the SDK."""
    folder = environment("restate", *_PACKAGES)
    program = "node_modules/@restatedev/restate-server-*/bin/restate-server"
    if not any(folder.glob(program)):
        if not shutil.which("npm"):
            raise click.ClickException("Restate's server comes from npm. Install Node.js first.")
        npm = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix"]
        subprocess.run([*npm, str(folder), _SERVER], env=os.environ | _NO_TELEMETRY, check=True)
    return next(folder.glob(program)), folder / "bin/granian"


@contextmanager
def restate_up() -> Iterator[tuple[str, list[int]]]:
    """Gives the address at which workflows are started, and the processes."""
    server, granian = install()
    ingress, admin, node, service = (free_port() for _ in range(4))
    settings = _NO_TELEMETRY | {
        "RESTATE_BIND_IP": "127.0.0.1",
        "RESTATE_ADVERTISED_HOST": "127.0.0.1",
        "RESTATE_BIND_PORT": str(node),
        "RESTATE_ADMIN__BIND_ADDRESS": f"127.0.0.1:{admin}",
        "RESTATE_INGRESS__BIND_ADDRESS": f"127.0.0.1:{ingress}",
    }
    commands = [
        (server, "--default-num-partitions 1 --listen-mode tcp --log-filter error --no-logo"),
        (
            granian,
            f"--host 127.0.0.1 --port {service} --workers 2 --interface asgi --http 2 "
            "--loop uvloop --no-log bench.restate_peer:app",
        ),
    ]
    with TemporaryDirectory() as home, ExitStack() as stack:
        settings |= {"RESTATE_BASE_DIR": home, "PYTHONPATH": str(Path(__file__).parents[1])}
        pids = []
        for program, arguments in commands:
            command = [str(program), *arguments.split()]
            process = stack.enter_context(subprocess.Popen(command, cwd=home, env=settings))
            stack.callback(process.terminate)
            pids.append(process.pid)
        eventually(lambda: is_listening(service) and _register(admin, service), 60)
        eventually(lambda: _accepts(f"http://127.0.0.1:{ingress}/Chain/ready/run", {"steps": 1}))
        yield f"http://127.0.0.1:{ingress}", pids


def _register(admin: int, service: int) -> bool:
    return _accepts(f"http://127.0.0.1:{admin}/deployments", {"uri": f"http://127.0.0.1:{service}"})


def _accepts(url: str, body: object) -> bool:
    with suppress(urllib3.exceptions.HTTPError):
        return urllib3.request("POST", url, json=body, retries=False, timeout=30).status < 300
    return False
