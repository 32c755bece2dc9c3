"""How long a run waits behind another workflow's backlog, and a person's behind its own."""

import time
from datetime import datetime
from statistics import median

import click

from bench.instance import Instance, each_database, runwell_up
from bench.slow_server import slow_server
from bench.steps import chain_of

_BACKLOG, _AT_ONCE = 10_000, 1000
_TRIES = 10


@click.command()
def fairness() -> None:
    """From creation to first step, while 10,000 runs of five slow calls are queued."""
    for name, database_url, _ in each_database():
        with slow_server() as url, runwell_up(database_url) as runwell:
            runwell.publish("busy", chain_of(5, url))
            runwell.publish("quiet", chain_of(1))
            for _ in range(_BACKLOG // _AT_ONCE):
                runwell.start("busy", [{}] * _AT_ONCE)
            # Two at once, since a single run counts as a person's and would go first anyway.
            other = [_wait_ms(runwell, "quiet", 2) for _ in range(_TRIES)]
            own = [_wait_ms(runwell, "busy", 1) for _ in range(_TRIES)]
            assert runwell.any_run("busy", "queued")
        for label, waits in (("another workflow's run", other), ("a person's run", own)):
            click.echo(f"{name:11} {label}: {median(waits):.0f} ms, {max(waits):.0f} at worst")


def _wait_ms(runwell: Instance, slug: str, count: int) -> float:
    run_id = runwell.start(slug, [{"n": 0}] * count)[0]
    while not (run := runwell.call("GET", f"/runs/{run_id}"))["started_at"]:
        time.sleep(0.05)
    created, started = (datetime.fromisoformat(run[key]) for key in ("created_at", "started_at"))
    return (started - created).total_seconds() * 1000
