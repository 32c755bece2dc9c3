"""A graph's nodes and connections, as a run or a check left them. The browser places them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from console.pages.showing.looks import Look, look
from jobs.flow.graph import Graph, Node
from jobs.flow.validation import Fault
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


def draw(graph: Graph, *, steps: Iterable[Step] = (), faults: Iterable[Fault] = ()) -> Drawing:
    reached = {step.node: step for step in steps}
    faulty = Counter(fault.node for fault in faults)
    boxes, arrows = [], []
    for name, node in graph.nodes.items():
        step = reached.get(name)
        left_out = step is None or step.status is StepStatus.SKIPPED
        gist = node.type.gist(node.spec.settings)[:_LONGEST_GIST] or node.type.label
        dimmed = left_out if reached else node.spec.disabled
        boxes.append(Box(node, gist, look_of_step(step) if step else None, faulty[name], dimmed))
        for port, target in node.connections:
            if target in graph.nodes:
                lit = step is not None and step.port == port
                label = "" if node.ports == (port,) else port
                arrows.append(Arrow(name, target, label, lit, bool(reached) and not lit))
    return Drawing(boxes, arrows)


def look_of_step(step: Step) -> Look:
    return look(step.reason or step.status)
