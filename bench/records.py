"""Records and rules: latency, a large import, the cost of other rules, and lists."""

import random
import time
import timeit
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import click

from bench.instance import Instance, each_database, end_of, runwell_up

_FIELDS = [
    {"name": "customer", "type": "text"},
    {"name": "amount", "type": "money"},
    {"name": "status", "type": "choice", "options": ["open", "paid", "void"]},
    {"name": "due", "type": "date"},
    {"name": "email", "type": "email"},
]
_ACTIONS = [
    {"type": "notify", "with": {"users": ["admin"], "message": "Review {{ record.number }}"}},
    {
        "type": "task",
        "with": {"title": "Sign off {{ record.number }}", "assign": "admin", "due": "3d"},
    },
]
_LISTS = {
    "first": "",
    "deep": "cursor=c1f4",
    "sorted": "sort=-amount",
    "filtered": "filter=status:eq:void&filter=amount:gt:9900",
    "both": "filter=status:eq:void&sort=due",
    "searched": "search=nobody",
}
_SAVES = 60


@click.command()
@click.option("--imported", default=10_000, show_default=True)
@click.option("--stored", default=100_000, show_default=True)
def records(imported: int, stored: int) -> None:
    """All through the API, with a rule that notifies and creates a task."""
    for name, url, _ in each_database():
        with runwell_up(url) as runwell:
            for slug in ("booking", "note", "other"):
                runwell.call("PUT", f"/record-types/{slug}", {"name": slug, "fields": _FIELDS})
            _publish_rule(runwell, "bench", "booking")
            click.echo(name)
            click.echo(f"  save to finished run  {_latency(runwell):.0f} ms at the median")
            click.echo(f"  {imported:,} imported, with runs  {_import(runwell, imported):.1f} s")
            alone = _median_ms(lambda: _save(runwell, "note"))
            for number in range(500):
                _publish_rule(runwell, f"other-{number}", "other")
            crowded = _median_ms(lambda: _save(runwell, "note"))
            click.echo(
                f"  a save  {alone:.1f} ms, and {crowded:.1f} ms with 500 rules on another type"
            )
            for _ in range((stored - imported) // 10_000):
                runwell.call("POST", "/records/booking/import?fire_rules=false", _csv(10_000))
            for label, query in _LISTS.items():
                listed = _median_ms(partial(runwell.call, "GET", f"/records/booking?{query}"), 9)
                click.echo(f"  list of {stored:,}, {label}  {listed:.0f} ms")


def _publish_rule(runwell: Instance, slug: str, record: str) -> None:
    rule = {
        "record": record,
        "when": "created",
        "condition": "record.amount > 0",
        "actions": _ACTIONS,
    }
    runwell.publish(slug, {"name": slug, "rule": rule})


def _save(runwell: Instance, slug: str) -> Any:
    return runwell.call("POST", f"/records/{slug}", {"fields": {"customer": "Ada", "amount": 5}})


def _latency(runwell: Instance) -> float:
    """From just before the request, on a server that has gone idle."""
    began = []
    for _ in range(_SAVES):
        began.append(time.time())
        _save(runwell, "booking")
        time.sleep(random.uniform(0.2, 0.3))
    ended = sorted(map(end_of, runwell.runs("bench")))
    return median(end - start for start, end in zip(began, ended, strict=True)) * 1000


def _import(runwell: Instance, count: int) -> float:
    content, began = _csv(count), time.time()
    runwell.call("POST", "/records/booking/import", content)
    while runwell.call("GET", "/events?limit=1")["items"][0]["status"] != "processed":
        time.sleep(0.2)
    runwell.wait_until_idle("bench")
    ended = sorted(map(end_of, runwell.runs("bench")))
    assert len(ended) == count + _SAVES
    return ended[-1] - began


def _csv(count: int) -> bytes:
    rows = (
        f"Customer {random.getrandbits(32):x},{random.uniform(1, 10_000):.2f},"
        f"{random.choice(['open', 'paid', 'void'])},"
        f"2027-{random.randint(1, 12):02}-15,c{n}@example.com"
        for n in range(count)
    )
    return "\n".join(["customer,amount,status,due,email", *rows]).encode()


def _median_ms(action: Callable[[], Any], repeats: int = 200) -> float:
    return median(timeit.repeat(action, number=1, repeat=repeats)) * 1000
