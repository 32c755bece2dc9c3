"""Faults in what expressions read."""

from collections.abc import Collection, Iterator, Mapping

from jobs.flow.declaration import Catalogue
from jobs.flow.graph import Node
from jobs.flow.suggestions import did_you_mean
from jobs.flow.validation.fault import Fault
from jobs.flow.validation.shape import Shape

Read = tuple[str, ...]

_RUN_KEYS = ("id", "workflow", "version", "test", "created_at", "url")


def read_faults(shape: Shape, catalogue: Catalogue) -> Iterator[Fault]:
    trigger_keys = {key for kind in catalogue.values() if kind.is_trigger for key in kind.outputs}
    if title := shape.graph.title:
        for read in sorted(title.reads):
            if problem := _scope_problem(read, {"trigger": trigger_keys}):
                yield Fault("bad_read", problem, ("title",))
    for node in shape.graph.nodes.values():
        roots: dict[str, Collection[str] | None] = {"trigger": trigger_keys}
        if not node.type.is_trigger:
            roots |= {"data": None, "run": _RUN_KEYS}
        if node.name in shape.graph.loop_of or not shape.wiring_is_known:
            roots |= {"item": None, "index": None}
        for path, expression in node.expressions():
            for read in sorted(expression.reads):
                if problem := _scope_problem(read, roots) or _data_problem(read, node, shape):
                    yield Fault("bad_read", problem, ("nodes", node.name, *path))


def _scope_problem(read: Read, roots: Mapping[str, Collection[str] | None]) -> str | None:
    root = read[0]
    if root in ("item", "index") and root not in roots:
        return f"'{root}' can be read only in a loop's body."
    if root not in roots:
        hint = did_you_mean(root, roots) or f" This can read {', '.join(roots)}."
        return f"'{root}' is not in scope.{hint}"
    return _key_problem(read, 1, roots[root])


def _key_problem(read: Read, depth: int, keys: Collection[str] | None) -> str | None:
    if keys is None or len(read) <= depth or read[depth] in keys:
        return None
    hint = did_you_mean(read[depth], keys) or f" It has {', '.join(sorted(keys))}."
    return f"'{'.'.join(read[:depth])}' has no '{read[depth]}'.{hint}"


def _data_problem(read: Read, reader: Node, shape: Shape) -> str | None:
    if read[0] != "data" or len(read) == 1:
        return None
    name = read[1]
    if name not in shape.names:
        return f"There is no node '{name}' to read.{did_you_mean(name, shape.names)}"
    source = shape.graph.nodes.get(name)
    if source is None:
        return None
    if source.type.is_trigger:
        return f"'{name}' is a trigger: read what it received as 'trigger'."
    if shape.wiring_is_known and not shape.graph.leads_to(name, reader.name):
        return f"'{name}' does not come before this node, so its data cannot be read here."
    if reader.name in shape.graph.bodies.get(name, ()):
        return f"The loop '{name}' has no data until it is done. Its body reads 'item' and 'index'."
    outputs = source.type.outputs
    return _key_problem(read, 2, {*outputs, "summary", "error"} if outputs else None)
