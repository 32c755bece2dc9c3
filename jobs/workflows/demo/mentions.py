"""What workflows name, read from their documents so that a faulty draft counts too."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jobs.flow.source import BadSource, read_source
from models.workflow import Workflow

# For each key, such as `template`, the words written under it.
Mentions = defaultdict[str, set[str]]

_PEOPLE_KEYS = ("owner", "users", "assign", "approvers")


def mentions_in(workflows: Iterable[Workflow]) -> Mentions:
    found: Mentions = defaultdict(set)
    for workflow in workflows:
        if workflow.published:
            _collect(workflow.published.document, "", found)
        with suppress(BadSource):
            _collect(read_source(workflow.draft).document, "", found)
    return found


def people_in(mentions: Mentions) -> set[str]:
    """Addresses and roles."""
    return {word.lower() for key in _PEOPLE_KEYS for word in mentions[key]}


def _collect(value: Any, key: str, found: Mentions) -> None:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            _collect(inner, inner_key, found)
    elif isinstance(value, list):
        for inner in value:
            _collect(inner, key, found)
    elif isinstance(value, str):
        found[key].update(value.replace(",", " ").split())
