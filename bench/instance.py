"""A real `runwell up` with default settings, driven through its API."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from typing import Any

import urllib3
from sqlalchemy import Engine, Executable, NullPool, create_engine, select

from models.settings import Settings, read_settings
from models.tables import runs
from tests.support.servers import PostgresServer, eventually, free_port, is_listening


@dataclass
class Instance:
    url: str
    token: str
    pid: int
    database: Engine  # to watch it without costing it requests
    environment: dict[str, str]  # to run commands on it

    def call(self, method: str, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"}
        content: Any = {"body": body} if isinstance(body, bytes) else {"json": body}
        response = urllib3.request(
            method, f"{self.url}/api/v1{path}", headers=headers, timeout=120, **content
        )
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {response.data.decode()}")
        return response.json() if response.data else None

    def publish(self, slug: str, document: dict[str, Any]) -> Any:
        self.call("PUT", f"/workflows/{slug}", document)
        return self.call("POST", f"/workflows/{slug}/publish")

    def start(self, slug: str, inputs: list[Any]) -> list[int]:
        run_ids: list[int] = self.call("POST", f"/workflows/{slug}/runs", {"inputs": inputs})["ids"]
        return run_ids

    def any_run(self, slug: str, *statuses: str) -> bool:
        paths = (f"/runs?workflow={slug}&status={status}&limit=1" for status in statuses)
        return any(self.call("GET", path)["items"] for path in paths)

    def wait_until_idle(self, slug: str, every: float = 0.05) -> None:
        while self.any_run(slug, "queued", "running"):
            time.sleep(every)

    def ask(self, query: Executable) -> Any:
        with self.database.connect() as connection:
            return connection.scalar(query)

    def ends(self) -> list[float]:
        """When each successful run ended, oldest first."""
        succeeded = select(runs.c.finished_at).filter_by(status="succeeded").order_by(runs.c.id)
        with self.database.connect() as connection:
            return [end.timestamp() for end in connection.scalars(succeeded)]

    def runs(self, slug: str) -> Iterator[dict[str, Any]]:
        page = self.call("GET", path := f"/runs?workflow={slug}&limit=500")
        yield from page["items"]
        while page["next"]:
            page = self.call("GET", f"{path}&cursor={page['next']}")
            yield from page["items"]


@contextmanager
def runwell_up(database_url: str | None) -> Iterator[Instance]:
    """On SQLite when there is no URL."""
    port = free_port()
    with TemporaryDirectory() as home:
        environment = {
            k: v for k, v in os.environ.items() if k.lower() not in Settings.model_fields
        }
        environment |= {
            "RUNWELL_HOME": home,
            "DATABASE_URL": database_url or "",
            "PORT": str(port),
            "METRICS_TOKEN": token_urlsafe(),
            "OUTBOUND_ALLOWED_NETWORKS": "127.0.0.0/8",
        }
        runwell = [sys.executable, "-m", "app"]
        subprocess.run(
            [*runwell, "migrate"], env=environment, stdout=subprocess.DEVNULL, check=True
        )
        with subprocess.Popen([*runwell, "up"], env=environment, stdout=subprocess.DEVNULL) as up:
            try:
                eventually(lambda: is_listening(port))
                add_token = [*runwell, "token", "add", "admin@localhost"]
                token = subprocess.check_output(add_token, env=environment, text=True).strip()
                database = create_engine(read_settings(environment).database, poolclass=NullPool)
                yield Instance(f"http://127.0.0.1:{port}", token, up.pid, database, environment)
            finally:
                up.terminate()


def each_database() -> Iterator[tuple[str, str | None, list[int]]]:
    """Its name, the URL for `runwell_up`, and its server's process if it has one."""
    with PostgresServer(fsync=True) as postgres:
        yield "PostgreSQL", postgres.create_database("bench"), [postgres.process.pid]
    yield "SQLite", None, []


def end_of(run: dict[str, Any]) -> float:
    """When it finished, as `time.time` counts. A figure counts only runs that succeeded."""
    assert run["status"] == "succeeded", run
    return datetime.fromisoformat(run["finished_at"]).timestamp()
