"""The same seven measurements of Runwell and of Restate, one after the other."""

import json
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any
from uuid import uuid4

import click
from sqlalchemy import func, select

from bench.clients import BODY, post
from bench.instance import Instance, runwell_up
from bench.restate_server import install, restate_up
from bench.slow_server import slow_server
from bench.steps import chain_of
from bench.usage import memory_mib
from bench.webhooks import CLIENTS, HOOK
from models.tables import runs
from tests.support.servers import PostgresServer

# Each row's name, how many runs, items or requests it starts, and what each of those counts for.
_RATES = {
    "chains": ("Chains, steps a second", 1000, 10),
    "loop": ("One loop, items a second", 3000, 1),
    "posts": ("Slow POSTs, steps a second", 1000, 5),
    "webhooks": ("Webhooks, finished runs a second", 6000, 1),
    "calls": ("Calls of a workflow, runs a second", 1000, 1),
}
_LATENCY = "One webhook to its finished run, ms (less is better)"
_MEMORY = "Idle memory, MiB (less is better)"
_LOOP_CONCURRENCY = 100
_ONE_AT_A_TIME = 40
_WARMING = 50
# Restate takes one start to a request. This many clients keep it busy, within 1,024 open files.
_STARTERS = 500


@dataclass(frozen=True)
class _Side:
    pids: list[int]
    seconds: Callable[[str, int], float]  # from the first request to the end of the last run


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_RATES)))
@click.option("--repeats", default=3, show_default=True)
@click.option("--scale", default=1.0, show_default=True, help="Multiplies every size.")
@click.option("--install-only", is_flag=True, help="For a later run without a network.")
def restate(names: tuple[str, ...], repeats: int, scale: float, install_only: bool) -> None:
    """Rates, latency and memory, beside Restate. NAMES choose among the rates."""
    install()
    if install_only:
        return
    names, singles = names or tuple(_RATES), max(round(_ONE_AT_A_TIME * scale), 1)
    with slow_server() as slow:
        with runwell_up(None) as on_sqlite:
            memory = _idle_memory(_runwell(on_sqlite, slow), singles)
        with PostgresServer(fsync=True) as server, runwell_up(server.create_database("b")) as up:
            ours = _measure(_runwell(up, slow), names, repeats, scale, singles)
        with restate_up() as (url, pids):
            peer = _restate(url, pids, slow)
            memories = {_MEMORY: _idle_memory(peer, singles)}
            theirs = _measure(peer, names, repeats, scale, singles) | memories
    click.echo("| Work | Ours | Peer | Ratio |\n|---|---|---|---|")
    for row, mine in (ours | {_MEMORY: memory}).items():
        figures = [f"{each:,.{0 if each >= 100 else 1}f}" for each in (mine, theirs[row])]
        click.echo(f"| {row} | {figures[0]} | Restate {figures[1]} | {mine / theirs[row]:.2f}× |")


def _measure(
    side: _Side, names: tuple[str, ...], repeats: int, scale: float, singles: int
) -> dict[str, float]:
    side.seconds("webhooks", _WARMING)
    latencies = []
    for _ in range(singles):
        time.sleep(random.uniform(0.2, 0.3))
        latencies.append(side.seconds("webhooks", 1))
    figures = {}
    for name in names:
        row, count, worth = _RATES[name]
        count = max(round(count * scale), 1)
        side.seconds(name, min(count, _WARMING))
        figures[row] = count * worth / min(side.seconds(name, count) for _ in range(repeats))
    return figures | {_LATENCY: median(latencies) * 1000}


def _idle_memory(side: _Side, webhooks: int) -> float:
    side.seconds("webhooks", webhooks)
    time.sleep(1)
    return memory_mib(side.pids)


def _runwell(runwell: Instance, slow: str) -> _Side:
    for slug, document in _documents(slow).items():
        runwell.publish(slug, document)
    hook = runwell.publish("webhooks", HOOK)["webhooks"]["hook"]

    def seconds(name: str, count: int) -> float:
        new = runs.c.id > (runwell.ask(select(func.max(runs.c.id))) or 0)
        roots = new & runs.c.parent_id.is_(None)
        began = time.time()
        if name == "webhooks":
            post(hook, count, min(count, CLIENTS))
        else:
            runwell.start(name, [list(range(count))] if name == "loop" else [{"n": 0}] * count)
        expected = 1 if name == "loop" else count
        while True:
            time.sleep(0.1 if count == 1 else 0.5)  # seldom, as asking takes CPU from the work
            if runwell.ask(select(func.count(runs.c.finished_at)).where(roots)) == expected:
                break
        assert not runwell.ask(select(func.count()).where(new, runs.c.status != "succeeded"))
        end: float = runwell.ask(select(func.max(runs.c.finished_at)).where(roots)).timestamp()
        return end - began

    return _Side([runwell.pid], seconds)


def _documents(slow: str) -> dict[str, dict[str, Any]]:
    posts, child, loop, calls = chain_of(5, slow), chain_of(1), chain_of(2), chain_of(1)
    for number in range(1, 6):
        posts["nodes"][f"s{number}"]["with"] |= {"method": "POST", "json": {"n": number}}
    child["nodes"]["s0"]["type"] = "trigger.called"
    calls["nodes"]["s1"] = {"type": "call", "with": {"workflow": "child", "input": {"n": 0}}}
    each = {"items": "trigger.input", "concurrency": _LOOP_CONCURRENCY}
    loop["nodes"]["s1"] = {"type": "loop", "with": each, "next": {"each": "s2"}}
    loop["nodes"]["s2"]["with"]["values"] = {"n": "{{ item + 1 }}"}
    return {"chains": chain_of(10), "posts": posts, "child": child, "calls": calls, "loop": loop}


def _restate(url: str, pids: list[int], slow: str) -> _Side:
    def seconds(name: str, count: int) -> float:
        items = {"items": list(range(count)), "concurrency": _LOOP_CONCURRENCY}
        workflow, body, starts, result = {
            "chains": ("Chain", json.dumps({"steps": 10}), count, 10),
            "loop": ("Loop", json.dumps(items), 1, count),
            "posts": ("Chain", json.dumps({"steps": 5, "url": slow}), count, 5),
            "webhooks": ("Hook", BODY, count, "opened"),
            "calls": ("Caller", "{}", count, 1),
        }[name]
        clients = min(starts, CLIENTS if name == "webhooks" else _STARTERS)
        began = time.time()
        answers = post(f"{url}/{workflow}/{uuid4().hex}-{{n}}/run", starts, clients, body)
        taken = time.time() - began
        assert list(map(json.loads, answers)) == [result] * starts
        return taken

    return _Side(pids, seconds)
