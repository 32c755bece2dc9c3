"""Webhooks: how many a second become finished runs, and how long one takes on an idle server."""

import json
import operator
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import click
import urllib3

from bench.instance import Instance, each_database, end_of, runwell_up
from bench.usage import memory_mib

_CLIENTS = 50
_HOOK = {
    "name": "Hook",
    "nodes": {
        "hook": {"type": "trigger.webhook", "next": "keep"},
        "keep": {"type": "set", "with": {"values": {"action": "{{ trigger.body.action }}"}}},
    },
}
_BODY = json.dumps({"action": "opened"} | {f"key_{n}": "some ordinary text" for n in range(256)})


@click.command()
@click.option("--count", default=4000, show_default=True)
def webhooks(count: int) -> None:
    """Bodies of 8 KB from 50 clients, which share the machine with the server."""
    for name, url, _ in each_database():
        with runwell_up(url) as runwell, urllib3.PoolManager(maxsize=_CLIENTS) as http:
            address = runwell.publish("bench", _HOOK)["webhooks"]["hook"]
            post = partial(_post, http, address)
            latency, idle = _latency(runwell, post), memory_mib([runwell.pid])
            began = time.time()
            with ThreadPoolExecutor(_CLIENTS) as clients:
                run_ids = set(clients.map(operator.call, [post] * count))
            runwell.wait_until_idle("bench")
            ended = [end_of(run) for run in runwell.runs("bench") if run["id"] in run_ids]
            rate, after = len(ended) / (max(ended) - began), memory_mib([runwell.pid])
        memory = f"{idle:.0f} MiB idle, {after:.0f} MiB after"
        click.echo(f"{name:11} {rate:,.0f} a second; one takes {latency:.0f} ms; {memory}")


def _post(http: urllib3.PoolManager, address: str) -> int:
    response = http.request(
        "POST", address, body=_BODY, headers={"Content-Type": "application/json"}
    )
    run_id: int = response.json()["run_id"]
    return run_id


def _latency(runwell: Instance, post: Callable[[], int]) -> float:
    spans = []
    for _ in range(40):
        began, run_id = time.time(), post()
        time.sleep(random.uniform(0.1, 0.2))
        spans.append(end_of(runwell.call("GET", f"/runs/{run_id}")) - began)
    return median(spans) * 1000
