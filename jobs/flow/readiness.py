"""The readiness rule.

A node runs when all its incoming connections are settled and at least one of them is live. A
connection is settled when its source has finished, and live when the source chose its port.

A run carries a `Tally`, so settling a step costs only its own connections, however long the run.
"""

from dataclasses import dataclass, field

from msgspec import Struct

from jobs.flow.graph import Graph

Arrival = tuple[str, bool]  # a settled connection: its target, and whether it is live


class Tally(Struct, omit_defaults=True):
    # For each node that some connections have reached and others not yet: how many have, and
    # whether one was live.
    joins: dict[str, tuple[int, bool]] = {}
    # After a Retry, the port of each step that is kept and that the run has not come back to yet.
    # The rule passes through them in their turn, so a reopened step follows its reopened ancestors.
    kept: dict[str, str | None] = {}


@dataclass(slots=True)
class Advance:
    ready: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def begin(graph: Graph, tally: Tally, entry: str) -> Advance:
    """A run enters at the trigger that fired or, for an iteration, at its loop."""
    if body_port := graph.nodes[entry].type.body_port:
        return _spread(
            graph, tally, [(name, True) for name in graph.nodes[entry].targets(body_port)]
        )
    idle = [trigger.name for trigger in graph.triggers if trigger.name != entry]
    arrivals = [arrival for name in idle for arrival in _arrivals(graph, name, None)]
    result = _spread(graph, tally, [*arrivals, *_arrivals(graph, entry, "out")])
    result.skipped += idle
    return result


def advance(graph: Graph, tally: Tally, settled: str, port: str | None) -> Advance:
    """What follows from a step settling on `port`. Updates `tally` in place."""
    return _spread(graph, tally, _arrivals(graph, settled, port))


def _arrivals(graph: Graph, source: str, chosen: str | None) -> list[Arrival]:
    return [(target, port == chosen) for port, target in graph.nodes[source].connections]


def _spread(graph: Graph, tally: Tally, arrivals: list[Arrival]) -> Advance:
    result = Advance()
    while arrivals:
        target, is_live = arrivals.pop()
        arrived, live = tally.joins.pop(target, (0, False))
        arrived, live = arrived + 1, live or is_live
        if arrived < graph.incoming[target]:
            tally.joins[target] = (arrived, live)
        elif target in tally.kept:
            arrivals += _arrivals(graph, target, tally.kept.pop(target))
        elif live:
            result.ready.append(target)
        else:
            result.skipped.append(target)
            arrivals += _arrivals(graph, target, None)
    return result
