"""How long a backtest takes, and whether live runs wait for it."""

import time
from collections.abc import Callable
from datetime import datetime
from statistics import median
from typing import Any

import click

from bench.instance import Instance, each_database, end_of, runwell_up

_PROBE = {
    "name": "Probe",
    "nodes": {
        "start": {"type": "trigger.manual", "next": "one"},
        "one": {"type": "set", "with": {"values": {"n": 1}}},
    },
}
_IDLE_PROBES = 30
# Often enough for a median, and too seldom to be a load of its own.
_PROBE_EVERY_SECONDS = 0.1


def _invoices(rate: str, large: int, thanks: str) -> dict[str, Any]:
    """Ten nodes. Every argument reaches what is sent."""
    total = "{{ data.total.gross }}"
    mail = {"mailbox": "billing", "to": "{{ trigger.input.email }}", "subject": "Your invoice"}
    nodes = {
        "start": ("trigger.manual", {}, "total"),
        "total": ("set", {"values": {"gross": f"{{{{ trigger.input.net * {rate} }}}}"}}, "large"),
        "large": (
            "if",
            {"condition": f"data.total.gross >= {large}"},
            {"true": "review", "false": "kind"},
        ),
        "review": ("task", {"title": f"Review {total}"}, "kind"),
        "kind": (
            "switch",
            {"cases": [{"port": "odd", "condition": "trigger.input.net % 2"}]},
            {"odd": "note", "other": "note"},
        ),
        "note": ("set", {"values": {"line": f"{total} is due."}}, "grace"),
        "grace": ("wait", {"for": "1ms"}, "reply"),
        "reply": ("email.send", mail | {"text": f"{thanks} {{{{ data.note.line }}}}"}, "tell"),
        "tell": ("notify", {"users": ["admin"], "message": f"Billed {total}"}, "done"),
        "done": ("set", {"values": {"to": "{{ data.reply.to }}"}}, []),
    }
    written = {n: {"type": t, "with": given, "next": to} for n, (t, given, to) in nodes.items()}
    return {"name": "Invoices", "nodes": written}


_PUBLISHED = _invoices("1.2", 900, "Thank you.")
_DRAFTS = {
    "a threshold moved": _invoices("1.2", 800, "Thank you."),
    "every email reworded": _invoices("1.2", 900, "Many thanks."),
    "every amount changed": _invoices("1.25", 900, "Thank you."),
}


@click.command()
@click.option("--inputs", default=1000, show_default=True)
def backtests(inputs: int) -> None:
    """A backtest of a 10-node workflow, and a one-step live run before and during it."""
    for name, url, _ in each_database():
        with runwell_up(url) as runwell:
            mailbox = {"type": "mailbox", "address": "billing@example.com", "sandbox": True}
            runwell.call("PUT", "/connections/billing", mailbox)
            runwell.publish("probe", _PROBE)
            runwell.publish("bench", _PUBLISHED)
            given = [{"net": n % 1000, "email": f"c{n}@example.com"} for n in range(inputs)]
            for first in range(0, inputs, 1000):
                runwell.start("bench", given[first : first + 1000])
            while runwell.any_run("bench", "queued", "running", "waiting"):
                time.sleep(0.25)
            idle = _probe(runwell, lambda probes: len(probes) < _IDLE_PROBES)
            click.echo(f"{name:11} live run, idle: {_spread(idle)}")
            for edit, draft in _DRAFTS.items():
                click.echo(f"{name:11} {edit:21} {_backtest(runwell, draft, inputs)}")


def _backtest(runwell: Instance, draft: dict[str, Any], inputs: int) -> str:
    runwell.call("PUT", "/workflows/bench", draft)
    began = time.time()
    path = f"/backtests/{runwell.call('POST', '/workflows/bench/backtests', {})['id']}"
    during = _probe(runwell, lambda _: runwell.call("GET", path)["status"] == "running")
    report = runwell.call("GET", path)
    assert (report["tried"], report["changes"]["not_compared"]) == (inputs, 0), report
    assert report["changes"]["fails"] == 0, report
    seconds = datetime.fromisoformat(report["finished_at"]).timestamp() - began
    return f"{seconds:5.1f} s, {report['differing']:,} differ; live run: {_spread(during)}"


def _probe(runwell: Instance, goes_on: Callable[[list[int]], bool]) -> list[float]:
    """Seconds from each run's creation to its end."""
    run_ids: list[int] = []
    while not run_ids or goes_on(run_ids):
        run_ids += runwell.start("probe", [{}])
        time.sleep(_PROBE_EVERY_SECONDS)
    runwell.wait_until_idle("probe")
    runs = [runwell.call("GET", f"/runs/{run_id}") for run_id in run_ids]
    return [end_of(run) - datetime.fromisoformat(run["created_at"]).timestamp() for run in runs]


def _spread(seconds: list[float]) -> str:
    return f"median {median(seconds) * 1000:.0f} ms, slowest {max(seconds) * 1000:.0f} ms"
