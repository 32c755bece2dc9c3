"""Writes the parts of the manual that come from the code. A page marks the place for each."""

import re
from collections.abc import Callable, Iterable

from console.reference import calls, commands, errors, limits, nodes, settings

PARTS: dict[str, Callable[[], Iterable[str]]] = {
    "nodes": nodes.blocks,
    "settings": settings.blocks,
    "commands": commands.blocks,
    "calls": calls.blocks,
    "step errors": errors.step_errors,
    "refusals": errors.refusals,
    "limits": limits.blocks,
}

_PLACE = re.compile(
    r"(<!-- `runwell reference docs` writes the (.+?) here\. -->).*?(<!-- End\. -->)", re.S
)


def filled(page: str) -> str:
    return _PLACE.sub(lambda place: "\n\n".join([place[1], *PARTS[place[2]](), place[3]]), page)
