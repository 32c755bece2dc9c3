"""Whether a loop's cost per item, in time and in memory, stays the same as it gets longer."""

import time

import click

from bench.instance import each_database, end_of, runwell_up
from bench.usage import memory_mib

# The body reads the trigger, which holds the whole list: the case most likely to grow badly.
_VALUES = {"n": "{{ item.n + trigger.input.add }}"}
_LOOP = {
    "name": "Loop",
    "nodes": {
        "start": {"type": "trigger.manual", "next": "each"},
        "each": {"type": "loop", "with": {"items": "trigger.input.items"}, "next": "add"},
        "add": {"type": "set", "with": {"values": _VALUES}},
    },
}


@click.command()
@click.argument("lengths", nargs=-1, type=int)
@click.option("--item-bytes", default=100, show_default=True)
def loops(lengths: tuple[int, ...], item_bytes: int) -> None:
    """Time per item and peak memory, on a fresh instance for each length."""
    for length in lengths or (1000, 10_000):
        for name, url, _ in each_database():
            with runwell_up(url) as runwell:
                runwell.publish("bench", _LOOP)
                items = [{"n": n, "text": "x" * item_bytes} for n in range(length)]
                began, peak = time.time(), 0.0
                [run_id] = runwell.start("bench", [{"items": items, "add": 1}])
                while not runwell.any_run("bench", "succeeded", "failed"):
                    peak = max(peak, memory_mib([runwell.pid]))
                    time.sleep(0.25)
                run = runwell.call("GET", f"/runs/{run_id}")
                assert runwell.call("GET", f"/runs/{run_id}/steps/each/data")["succeeded"] == length
            seconds = end_of(run) - began
            per_item = f"{seconds / length * 1000:.2f} ms an item"
            click.echo(f"{name:11} {length:7,} items  {per_item}, peak {peak:.0f} MiB")
