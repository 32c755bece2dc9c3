"""Webhooks: how many a second become finished runs, and how long one takes on an idle server."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import click

from bench.clients import post
from bench.contender import Contender
from bench.instance import runwell_up
from bench.n8n import n8n_up
from bench.usage import cpu_seconds, memory_mib, peak_memory
from tests.support.servers import PostgresServer

CLIENTS = 50
HOOK = {
    "name": "Hook",
    "nodes": {
        "hook": {"type": "trigger.webhook", "next": "keep"},
        "keep": {"type": "set", "with": {"values": {"action": "{{ trigger.body.action }}"}}},
    },
}
_ONE_AT_A_TIME = 40
_N8N_COUNT = 600  # about half a minute's worth
_N8N_REST_SECONDS = 60  # in which Node gives back what it used to start


@click.command()
@click.option("--count", default=6000, show_default=True)
@click.option("--n8n", type=Path, metavar="FOLDER", help="Measure n8n too, installed in FOLDER.")
def webhooks(count: int, n8n: Path | None) -> None:
    """Bodies of 8 KB from 50 clients, which share the machine with the server."""
    with PostgresServer(fsync=True) as postgres:
        with _runwell_up(postgres.create_database("runwell")) as runwell:
            ours = _measure("PostgreSQL", runwell, count, rest=1)
        if n8n:
            with n8n_up(n8n.resolve(), postgres.create_database("n8n")) as peer:
                theirs = _measure("n8n", peer, _N8N_COUNT, _N8N_REST_SECONDS)
            ratios = (f"{a / b:.2f}×" for a, b in zip(ours, theirs, strict=True))
            click.echo(f"{'ratios':11} {'; '.join(ratios)}")
    with _runwell_up(None) as runwell:
        _measure("SQLite", runwell, count, rest=1)


@contextmanager
def _runwell_up(database_url: str | None) -> Iterator[Contender]:
    with runwell_up(database_url) as runwell:
        address = runwell.publish("bench", HOOK)["webhooks"]["hook"]
        yield Contender(address, runwell.pid, runwell.ends)


def _measure(name: str, server: Contender, count: int, rest: float) -> tuple[float, ...]:
    latency = _latency(server)
    time.sleep(rest)
    idle = memory_mib([server.pid])
    before, cpu, began = len(server.ends()), cpu_seconds([server.pid]), time.time()
    with peak_memory([server.pid]) as peak:
        post(server.address, count, CLIENTS)
        while len(ends := server.ends()) < before + count:
            time.sleep(0.5)
    rate, cost = count / (max(ends) - began), (cpu_seconds([server.pid]) - cpu) / count * 1000
    click.echo(
        f"{name:11} {rate:,.1f} a second; one takes {latency:.1f} ms; {idle:,.0f} MiB idle; "
        f"{max(peak):,.0f} MiB at the peak; {cost:.1f} ms of CPU each"
    )
    return rate, latency, idle, max(peak)


def _latency(server: Contender) -> float:
    starts = []
    for _ in range(_ONE_AT_A_TIME):
        starts.append(time.time())
        post(server.address, 1)
        time.sleep(random.uniform(0.2, 0.3))
    ends = server.ends()[-_ONE_AT_A_TIME:]
    return median(end - start for start, end in zip(starts, ends, strict=True)) * 1000
