"""Whether throughput and memory hold while history piles up and retention deletes it."""

import time
from datetime import UTC, datetime, timedelta
from statistics import mean

import click
from sqlalchemy import func, select, update

from bench.clients import post_for
from bench.instance import Instance, runwell_up
from bench.usage import memory_mib
from bench.webhooks import CLIENTS, HOOK
from models.tables import duties, runs
from tests.support.servers import PostgresServer

_SLICE_SECONDS = 30
_COMPARED = 4  # slices, at each end
# Of each slice's runs, this share is made old enough to delete. The rest stay, so history grows.
_AGED = 0.5


@click.command()
@click.option("--minutes", default=20, show_default=True)
def soak(minutes: int) -> None:
    """Webhooks from 50 clients without a pause, on PostgreSQL, with retention rung throughout."""
    rates = []
    with (
        PostgresServer(fsync=True) as postgres,
        runwell_up(postgres.create_database("s")) as runwell,
    ):
        address = runwell.publish("bench", HOOK)["webhooks"]["hook"]
        sent = post_for(address, _SLICE_SECONDS, CLIENTS)  # for the first slice to delete from
        before, latest = 0, sent
        for _ in range(minutes * 60 // _SLICE_SECONDS):
            began = time.monotonic()
            _age(runwell, before, before + int(latest * _AGED))
            before, latest = sent, post_for(address, _SLICE_SECONDS, CLIENTS)
            sent += latest
            runwell.wait_until_idle("bench")
            rates.append(latest / (time.monotonic() - began))
            deleted = sent - runwell.ask(select(func.count()).select_from(runs))
            memory = memory_mib([runwell.pid])
            click.echo(
                f"{rates[-1]:,.0f} a second; {memory:.0f} MiB; {sent:,} runs, {deleted:,} deleted"
            )
        assert not runwell.any_run("bench", "failed")
    first, last = mean(rates[:_COMPARED]), mean(rates[-_COMPARED:])
    click.echo(f"{first:,.0f} a second at the start, {last:,.0f} at the end: {last / first:.2f}×")


def _age(runwell: Instance, first_id: int, last_id: int) -> None:
    """Moves these runs a year back, and makes it look as if last night's retention was missed."""
    long_ago = datetime.now(UTC) - timedelta(days=365)
    with runwell.database.begin() as connection:
        aged = update(runs).where(runs.c.id > first_id, runs.c.id <= last_id)
        connection.execute(aged.values(created_at=long_ago, finished_at=long_ago))
        connection.execute(update(duties).filter_by(name="retention").values(ran_at=long_ago))
