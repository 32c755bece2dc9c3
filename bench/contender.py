from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Contender:
    """A server with a workflow of one step behind a webhook."""

    address: str
    pid: int
    ends: Callable[[], list[float]]  # when each of its successful runs ended, oldest first
