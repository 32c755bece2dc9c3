"""How well a language model does at `categorize` and `extract`, on twenty model-labelled emails."""

import time
from collections import Counter
from decimal import Decimal
from email.utils import parseaddr
from pathlib import Path
from typing import Any

import click

from bench.instance import Instance, runwell_up
from jobs.flow.source import read_source

_EMAILS = Path(__file__).parent / "data" / "emails.yaml"
_CATEGORIES = {
    "invoice": "A supplier asks us to pay",
    "order": "A customer wants to buy something",
    "complaint": "A customer is unhappy with our goods or service",
    "job application": "Someone wants to work for us",
}
_FIELDS = [
    {"name": "reference", "description": "The number of the invoice, order or vacancy"},
    {"name": "amount", "type": "money", "description": "The total sum of money"},
    {"name": "deadline", "type": "date", "description": "The day to pay or deliver by"},
]
_POLL_SECONDS = 0.5


def _asking(kind: str, **settings: Any) -> dict[str, Any]:
    settings |= {"connection": "model", "text": "{{ trigger.input }}"}
    return {"type": kind, "with": settings, "timeout": "10m", "attempts": 1}


_LISTED = [{"port": port, "description": text} for port, text in _CATEGORIES.items()]
_WORKFLOW = {
    "name": "Score",
    "nodes": {
        "start": {"type": "trigger.manual", "next": ["categorize", "extract"]},
        "categorize": _asking("categorize", categories=_LISTED),
        "extract": _asking("extract", fields=_FIELDS),
    },
}


@click.command("language-model")
@click.argument("api_url")
@click.argument("model")
@click.option("--api-key", envvar="OPENAI_API_KEY", help="By default, OPENAI_API_KEY.")
def language_model(api_url: str, model: str, api_key: str | None) -> None:
    """Score categorize and extract against an OpenAI-compatible endpoint."""
    right: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    with runwell_up(None) as runwell:
        connection = {"type": "openai", "api_url": api_url, "model": model, "api_key": api_key}
        runwell.call("PUT", "/connections/model", connection)
        runwell.publish("score", _WORKFLOW)
        for email in read_source(_EMAILS.read_text("utf-8")).document:
            found = _answers(runwell, email)
            for name in ("category", *(field["name"] for field in _FIELDS)):
                wanted, given = email["labels"].get(name), found.get(name, "no answer")
                group = (
                    name
                    if name == "category"
                    else "absent fields"
                    if wanted is None
                    else "given fields"
                )
                asked[group] += 1
                right[group] += (agrees := _agree(wanted, given))
                if not agrees:
                    click.echo(f"{email['subject']}: {name} is {wanted}, not {given}", err=True)
    for group, count in asked.items():
        click.echo(f"{group:14} {right[group]} of {count}")


def _answers(runwell: Instance, email: dict[str, Any]) -> dict[str, Any]:
    """Lacks what a failed step should have given."""
    name, address = parseaddr(email["from"])
    given = {key: email[key] for key in ("subject", "text")}
    [run_id] = runwell.start(
        "score", [given | {"from": address, "from_name": name, "attachments": []}]
    )
    while not (run := runwell.call("GET", f"/runs/{run_id}"))["finished_at"]:
        time.sleep(_POLL_SECONDS)
    found = {}
    for step in run["steps"]:
        if step["error"]:
            click.echo(f"{email['subject']}: {step['error']['message']}", err=True)
        elif step["node"] == "categorize":
            found["category"] = step["port"]
        elif step["node"] == "extract":
            found |= step["data"]["fields"]
    return found


def _agree(wanted: str | None, given: Any) -> bool:
    if wanted and isinstance(given, int | float):
        return Decimal(wanted) == Decimal(str(given))
    return bool(wanted == given)
