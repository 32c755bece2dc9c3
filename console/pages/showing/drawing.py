"""A graph's nodes and connections, as a run or a check left them. The browser places them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from console.pages.showing.looks import ITERATED, Look, look
from jobs.engine.program import program_of
from jobs.flow.graph import Graph, Node
from jobs.flow.validation import Fault
from models.run import Run
from models.step import Step, StepStatus

# More than a node's box can show.
_LONGEST_GIST = 80


@dataclass(frozen=True, slots=True)
class Box:
    node: Node
    gist: str
    look: Look | None
    faults: int
    dimmed: bool
    step: str | None = None  # the one that a click opens


@dataclass(frozen=True, slots=True)
class Arrow:
    source: str
    target: str
    port: str  # empty when the node has no other
    lit: bool
    dimmed: bool


@dataclass(frozen=True, slots=True)
class Drawing:
    boxes: list[Box]
    arrows: list[Arrow]


def draw(graph: Graph, *, faults: Iterable[Fault] = ()) -> Drawing:
    faulty = Counter(fault.node for fault in faults)
    nodes = graph.nodes.values()
    return Drawing(
        [Box(node, _gist(node), None, faulty[node.name], node.spec.disabled) for node in nodes],
        [
            _arrow(node, port, target, lit=False, dimmed=False)
            for node in nodes
            for port, target in node.connections
            if target in graph.nodes
        ],
    )


def draw_run(run: Run, graph: Graph, iterated: Mapping[str, str]) -> Drawing:
    """`iterated` gives the loop of each node that ran in this run's iterations."""
    steps = {step.node: step for step in run.steps}
    # An iteration is drawn from its loop, which has no step in it, to the end of the body.
    origin = None if run.position is None else run.trigger_node
    shown = {origin, *graph.bodies[origin]} if origin else set(graph.nodes)
    entered = {origin, *iterated.values()}
    boxes, arrows = [], []
    for name, node in graph.nodes.items():
        if name not in shown:
            continue
        step = steps.get(name)
        if name in iterated:
            boxes.append(Box(node, _gist(node), ITERATED, 0, False, iterated[name]))
        elif step:
            left_out = step.status is StepStatus.SKIPPED
            boxes.append(Box(node, _gist(node), look_of_step(step), 0, left_out, name))
        else:
            boxes.append(Box(node, _gist(node), None, 0, name != origin))
        for port, target in node.connections:
            if target in shown:
                lit = step is not None and step.port == port
                lit |= name in entered and port == node.type.body_port
                arrows.append(_arrow(node, port, target, lit, not (lit or name in iterated)))
    return Drawing(boxes, arrows)


def label_of(version_id: int, node: str) -> str:
    """A Retry may have moved the run to a version that lacks the node."""
    found = program_of(version_id).graph.nodes.get(node)
    return found.label if found else node


def look_of_step(step: Step) -> Look:
    return look(step.reason or step.status)


def _gist(node: Node) -> str:
    return node.type.gist(node.spec.settings)[:_LONGEST_GIST] or node.type.label


def _arrow(node: Node, port: str, target: str, lit: bool, dimmed: bool) -> Arrow:
    return Arrow(node.name, target, "" if node.ports == (port,) else port, lit, dimmed)
