"""The readiness rule.

A node runs when all its incoming connections are settled and at least one of them is live. A
connection is settled when its source has finished, and live when the source chose its port.

A run carries `Joins`, a tally for each node that some connections have reached and others not
yet. So settling a step costs only its own connections, however long the run is.
"""

from dataclasses import dataclass, field

from jobs.flow.graph import Graph

Joins = dict[str, tuple[int, bool]]  # node: connections settled so far, and whether one is live


@dataclass(slots=True)
class Advance:
    ready: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def begin(graph: Graph, joins: Joins, fired: str) -> Advance:
    """Triggers that did not fire are skipped from the start."""
    idle = [trigger.name for trigger in graph.triggers if trigger.name != fired]
    result = _spread(graph, joins, [(fired, "out"), *((name, None) for name in idle)])
    result.skipped += idle
    return result


def advance(graph: Graph, joins: Joins, settled: str, port: str | None) -> Advance:
    """What follows from a step settling on `port`. Updates `joins` in place."""
    return _spread(graph, joins, [(settled, port)])


def _spread(graph: Graph, joins: Joins, settled: list[tuple[str, str | None]]) -> Advance:
    result = Advance()
    while settled:
        source, chosen = settled.pop()
        for port, target in graph.nodes[source].connections:
            arrived, live = joins.pop(target, (0, False))
            arrived, live = arrived + 1, live or port == chosen
            if arrived < graph.incoming[target]:
                joins[target] = (arrived, live)
            elif live:
                result.ready.append(target)
            else:
                result.skipped.append(target)
                settled.append((target, None))
    return result
