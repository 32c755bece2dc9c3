"""Finds every fault of a workflow at once, so that its author can mend them in one go."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from jobs.flow.declaration import Catalogue
from jobs.flow.graph import Graph
from jobs.flow.source import BadSource, read_source
from jobs.flow.suggestions import did_you_mean
from jobs.flow.surroundings import Surroundings
from jobs.flow.validation.fault import Fault
from jobs.flow.validation.nodes import node_faults
from jobs.flow.validation.reads import read_faults
from jobs.flow.validation.shape import read_shape
from jobs.flow.validation.wiring import wiring_faults

__all__ = ["Checked", "Fault", "Surroundings", "check"]


@dataclass(frozen=True, slots=True)
class Checked:
    document: Any  # None when the text could not be read at all
    faults: list[Fault]
    graph: Graph  # of the nodes that could be read

    @property
    def name(self) -> str | None:
        written = self.document.get("name") if isinstance(self.document, dict) else None
        return written[:200] if isinstance(written, str) else None


def check(text: str, catalogue: Catalogue, surroundings: Surroundings | None = None) -> Checked:
    try:
        source = read_source(text)
    except BadSource as error:
        return Checked(None, [Fault(error.code, error.message, line=error.line)], Graph({}))
    shape = read_shape(source.document, catalogue)
    faults = list(shape.faults)
    for node in shape.graph.nodes.values():
        faults += node_faults(node, surroundings)
    faults += wiring_faults(shape)
    faults += read_faults(shape, catalogue)
    faults += _owner_faults(shape.owner, surroundings)
    located = [replace(fault, line=source.line_of(fault.path)) for fault in dict.fromkeys(faults)]
    return Checked(source.document, sorted(located, key=lambda f: f.line or 0), shape.graph)


def _owner_faults(owner: str | None, surroundings: Surroundings | None) -> Iterator[Fault]:
    if owner and surroundings and owner.lower() not in surroundings.members:
        hint = did_you_mean(owner, surroundings.members)
        yield Fault(
            "unknown_owner", f"No active member has the address '{owner}'.{hint}", ("owner",)
        )
