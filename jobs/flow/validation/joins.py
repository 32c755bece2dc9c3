"""Joins that would let a run past an approval that was rejected or has expired."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import and_, or_

from jobs.flow.document import Join
from jobs.flow.graph import Graph, Node
from jobs.flow.validation.fault import Fault, Fix

Port = tuple[str, str]  # a node, and one of its ports
Inputs = Mapping[str, Sequence[Port]]  # for each node, the ports that lead to it

_APPROVED = "approved"
_NEED_ALL = Fix("Run only if approved", Join.ALL)
_NEED_ANY = Fix("Run even if rejected", Join.ANY)


def join_faults(graph: Graph) -> Iterator[Fault]:
    """For a graph with no cycle."""
    approvals = [node for node in graph.nodes.values() if node.type.name == "approval"]
    behind = graph.descendants(node.name for node in approvals) & graph.nodes.keys()
    if not any(graph.incoming[name] > 1 for name in behind):
        return
    inputs = {name: graph.incoming_of(name) for name in graph.order}
    exclusions = _Exclusions(graph, inputs)
    reported = set()
    for approval in approvals:
        for name, other in _bypasses(graph, inputs, exclusions, approval):
            if graph.nodes[name].spec.join is None and name not in reported:
                reported.add(name)
                yield _fault(name, approval.name, other, exclusions.allow_all(inputs[name]))


class _Exclusions:
    """Which ports are never live in the same run, such as the two sides of an `if`.

    Conditions are not read, so any port may be taken. Sets of ports are bit masks, since a
    thousand nodes can make a million pairs.
    """

    def __init__(self, graph: Graph, inputs: Inputs) -> None:
        self._bits: dict[Port, int] = {}
        self._excluded: dict[Port, int] = {}
        triggers = 0
        for name in graph.order:
            node = graph.nodes[name]
            masks = [self._excluded[port] for port in inputs[name]] or [0]
            excluded = reduce(or_ if node.needs_all else and_, masks)
            ports = list(dict.fromkeys((name, port) for port, _ in node.connections))
            own = ((1 << len(ports)) - 1) << len(self._bits)
            if node.type.is_trigger:  # only one fires
                excluded, triggers = triggers, triggers | own
            for earlier, bit in self._bits.items():
                if excluded & bit:
                    self._excluded[earlier] |= own
            for port in ports:
                self._bits[port] = 1 << len(self._bits)
                self._excluded[port] = excluded | (own ^ self._bits[port])

    def allow(self, one: Port, other: Port) -> bool:
        return not self._excluded[one] & self._bits[other]

    def allow_all(self, ports: Sequence[Port]) -> bool:
        every = sum(self._bits[port] for port in ports)
        return not any(self._excluded[port] & every for port in ports)


def _bypasses(
    graph: Graph, inputs: Inputs, exclusions: _Exclusions, approval: Node
) -> Iterator[tuple[str, str]]:
    """Each node where the approved branch meets one that does not depend on the decision, with
    the node that this other branch comes from."""
    approved = approval.name, _APPROVED
    gated = graph.reachable_from(approval.targets(_APPROVED))
    after = graph.descendants([approval.name]) if gated else set()
    regardless: set[str] = set()  # those after it that can run whatever is decided

    def is_bypass(port: Port) -> bool:
        source = port[0]
        if source == approval.name or source in after:
            return source in regardless
        return exclusions.allow(approved, port)

    for name in (name for name in graph.order if name in after):
        bypasses = dict.fromkeys(filter(is_bypass, inputs[name]))
        others = [port for port in inputs[name] if port not in bypasses]
        if not bypasses or (others and graph.nodes[name].needs_all):
            continue
        regardless.add(name)
        if any(port == approved or port[0] in gated for port in others):
            yield name, next(iter(bypasses))[0]


def _fault(name: str, approval: str, other: str, can_need_all: bool) -> Fault:
    advice = (
        "Set 'join: all' to run it only when every connection to it is live"
        if can_need_all
        else "Some of its connections exclude each other. To make it depend on the approval, lead "
        "those into one node before it and set 'join: all'"
    )
    message = (
        f"'{other}' would start this node even if '{approval}' is rejected or expires. "
        f"{advice}, or 'join: any' to run it regardless."
    )
    fixes = (_NEED_ALL, _NEED_ANY) if can_need_all else (_NEED_ANY,)
    return Fault("join_required", message, ("nodes", name, "join"), fixes=fixes)
