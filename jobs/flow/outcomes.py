"""What a node's function returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Effect:
    """Something that a step did outside its run."""

    kind: str
    description: str
    simulated: bool = False


@dataclass(slots=True)
class Done:
    """The node finished. A port of None ends its branch. `data["summary"]` is its sentence."""

    port: str | None
    data: Mapping[str, Any] = field(default_factory=dict)
    effects: Sequence[Effect] = ()


Outcome = Done
