"""Makes and breaks connections."""

from collections.abc import Iterable

from jobs.flow.declaration import Catalogue
from jobs.flow.editing.places import Written, read_node, with_node_value
from jobs.flow.graph import Node
from jobs.flow.validation.shape import read_shape
from jobs.refusals import Invalid

Connection = tuple[str, str]  # a port, and the node that it leads to


def connect(
    document: Written, source: str, port: str, target: str, catalogue: Catalogue
) -> Written:
    node, later = read_node(document, source, catalogue), read_node(document, target, catalogue)
    if port not in node.ports:
        raise Invalid("unknown_port", f"“{node.label}” has no port '{port}'.")
    if later.type.is_trigger:
        raise Invalid("into_trigger", f"“{later.label}” is a trigger, so nothing leads to it.")
    if source in read_shape(document, catalogue).graph.reachable_from([target]):
        message = f"“{later.label}” does not come after “{node.label}”, and a run never goes back."
        raise Invalid("cycle", f"{message} To repeat steps, use a Loop.")
    return rewired(document, node, [*node.connections, (port, target)])


def disconnect(
    document: Written, source: str, port: str, target: str, catalogue: Catalogue
) -> Written:
    node = read_node(document, source, catalogue)
    return rewired(document, node, (each for each in node.connections if each != (port, target)))


def rewired(document: Written, node: Node, connections: Iterable[Connection]) -> Written:
    """`next` takes its shortest spelling that still names the port, if there is a choice."""
    by_port: dict[str, list[str]] = {}
    for port, target in dict.fromkeys(connections):
        by_port.setdefault(port, []).append(target)
    spelled = {port: targets if targets[1:] else targets[0] for port, targets in by_port.items()}
    is_plain = len(node.ports) == 1 and tuple(spelled) == node.ports
    written = spelled[node.ports[0]] if is_plain else spelled or None
    return with_node_value(document, node.name, ("next",), written)
