"""A large poll of the Airtable stand-in, and a backlog in the outbox table of a real PostgreSQL."""

import math
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from bench.instance import Instance, each_database, end_of, runwell_up
from bench.usage import memory_mib
from tests.support.airtable import BASE, Airtable
from tests.support.polls import OwnDatabase
from tests.support.servers import PostgresServer

_SESSIONS = "SELECT 1 FROM pg_stat_activity WHERE usename = %s"
_FILL = """INSERT INTO runwell_outbox (event, details)
    SELECT 'order.paid', jsonb_build_object('number', n, 'note', repeat('x', 200))
    FROM generate_series(1, %s::int) AS n"""


@click.command()
@click.option("--items", default=10_000, show_default=True)
def poll(items: int) -> None:
    """Records of about 500 bytes, at 5 calls a second. Each starts a run of one `set` step."""
    calls = math.ceil(items / 100) + 1  # the pages, and the table's fields
    for name, url, _ in each_database():
        with runwell_up(url) as runwell, Airtable() as airtable:
            runwell.call("PUT", "/connections/shop", airtable.settings())
            table = {"connection": "shop", "base": BASE, "table": airtable.table, "every": "1h"}
            _listen(runwell, "trigger.airtable", table)
            _watch(runwell, lambda: len(airtable.requests) > 1)  # the survey, and a first check
            time.sleep(1)
            for number in range(items):
                airtable.add(Number=str(number), Note="x" * 400)
            airtable.requests.clear()
            _listen(runwell, "trigger.airtable", table)  # which makes it poll at once
            memory = _watch(runwell, lambda: len(airtable.requests) >= calls)
            time.sleep(1)
            runwell.wait_until_idle("bench")
            starts = [datetime.fromisoformat(run["created_at"]) for run in runwell.runs("bench")]
            assert (len(starts), airtable.refused) == (items, 0)
            took = (max(starts) - min(starts)).total_seconds()
            click.echo(
                f"{name}: {items:,} records in {took:.1f} s from first run to last, where the "
                f"limit requires {(calls - 2) / 5:.1f} s; {memory}"
            )


@click.command("outbox-table")
@click.option("--rows", default=20_000, show_default=True)
def outbox_table(rows: int) -> None:
    """Rows of about 250 bytes, committed at once. Each starts a run of one `set` step."""
    with PostgresServer(fsync=True) as server:
        for name, url, _ in each_database():
            with runwell_up(url) as runwell, OwnDatabase(server) as own:
                own.create_outbox()
                runwell.call(
                    "PUT", "/connections/shop", own.settings(outbox_table="runwell_outbox")
                )
                _listen(runwell, "trigger.record", {"when": "event", "event": "order.paid"})
                _watch(runwell, lambda: own.run(_SESSIONS, own.user))
                own.run(_FILL, rows)
                began = time.time()
                memory = _watch(
                    runwell, lambda: not own.run("SELECT 1 FROM runwell_outbox LIMIT 1")
                )
                drained = time.time()
                _watch(runwell, lambda: _is_processed(runwell))
                runwell.wait_until_idle("bench")
                ended = [end_of(run) for run in runwell.runs("bench")]
                assert len(ended) == rows
                click.echo(
                    f"{name}: {rows / (drained - began):,.0f} rows a second into events, "
                    f"{rows / (max(ended) - began):,.0f} into finished runs; {memory}"
                )


def _listen(runwell: Instance, trigger: str, settings: dict[str, Any]) -> None:
    step = {"type": "set", "with": {"values": {"seen": True}}}
    nodes = {"source": {"type": trigger, "with": settings, "next": "step"}, "step": step}
    runwell.publish("bench", {"name": "Bench", "nodes": nodes})


def _is_processed(runwell: Instance) -> bool:
    return bool(runwell.call("GET", "/events?limit=1")["items"][0]["status"] == "processed")


def _watch(runwell: Instance, is_done: Callable[[], Any]) -> str:
    """Waits, and says what memory all of Runwell's processes used meanwhile."""
    used = [memory_mib([runwell.pid])]
    while not is_done():
        time.sleep(0.2)
        used.append(memory_mib([runwell.pid]))
    return f"{used[0]:.0f} MiB before, {used[len(used) // 2]:.0f} halfway, {max(used):.0f} at most"
