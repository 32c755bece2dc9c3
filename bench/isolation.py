"""How long one step takes beside a workflow that hangs, computes, fetches much or fails."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from threading import Event, Thread
from typing import Any

import click

from bench.instance import Instance, each_database, end_of, runwell_up
from bench.usage import highest_peak_mib
from models.values import dumps

_RUNS, _TRIES = 300, 12
_ROWS = [{"id": n, "name": f"Customer {n}", "tags": ["a", "b"]} for n in range(380_000)]
_COSTLY = "{{ trigger.input | map('string') | map('upper') | sort | join | length }}"
_NUMBERS = list(range(3000))


def _neighbours(url: str) -> dict[str, tuple[dict[str, Any], Any]]:
    """Each one's only node, and its input."""
    sums = {f"v{n}": _COSTLY for n in range(40)}
    return {
        "hangs": ({"type": "http", "with": {"url": f"{url}/hang"}, "timeout": "1h"}, {}),
        "computes": ({"type": "set", "with": {"values": sums}}, _NUMBERS),
        "computes tasks": ({"type": "task", "with": {"title": _COSTLY * 40}}, _NUMBERS),
        "computes calls": ({"type": "http", "with": {"url": url, "query": sums}}, _NUMBERS),
        "fetches 20 MB": ({"type": "http", "with": {"url": f"{url}/large"}}, {}),
        # Its result is over the limit of a step's data, which shows only when it is stored.
        "fails to commit": ({"type": "set", "with": {"values": _TOO_LARGE}}, "x" * 50_000),
    }


_TOO_LARGE = {f"v{n}": "{{ trigger.input }}" for n in range(1400)}


@click.command()
@click.option("--only", help="One neighbour, such as 'hangs'.")
def isolation(only: str | None) -> None:
    """From a one-step run's creation to its end, behind 300 runs of a bad neighbour."""
    with _service() as url:
        for label, (node, given) in _neighbours(url).items():
            if only not in (None, label):
                continue
            for name, database_url, _ in each_database():
                with runwell_up(database_url) as runwell:
                    runwell.publish("quiet", _workflow({"type": "set", "with": {"values": {}}}))
                    runwell.publish("bad", _workflow(node))
                    runwell.start("bad", [given] * _RUNS)
                    taken = [_taken_ms(runwell) for _ in range(_TRIES)]
                    assert runwell.any_run("bad", "queued", "running")
                    click.echo(
                        f"{name:11} {label:16} {median(taken):5.0f} ms, {max(taken):5.0f} at worst;"
                        f" no process passed {highest_peak_mib([runwell.pid]):.0f} MiB"
                    )


def _workflow(node: dict[str, Any]) -> dict[str, Any]:
    return {"name": "One", "nodes": {"start": {"type": "trigger.manual", "next": "n"}, "n": node}}


def _taken_ms(runwell: Instance) -> float:
    time.sleep(0.4)
    run_id = runwell.start("quiet", [{}, {}])[0]  # a single run would count as a person's
    while not (run := runwell.call("GET", f"/runs/{run_id}"))["finished_at"]:
        time.sleep(0.1)
    return (end_of(run) - datetime.fromisoformat(run["created_at"]).timestamp()) * 1000


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, large: bytes, ended: Event, *arguments: Any) -> None:
        self._large, self._ended = large, ended
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if self.path == "/hang":
            self._ended.wait()
            return
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(self._large if self.path == "/large" else b"{}")

    def log_message(self, *_: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_: Any) -> None:
        """Workers hang up when they are stopped."""


@contextmanager
def _service() -> Iterator[str]:
    ended = Event()
    with _Server(("127.0.0.1", 0), partial(_Handler, dumps(_ROWS).encode(), ended)) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            ended.set()
            server.shutdown()
