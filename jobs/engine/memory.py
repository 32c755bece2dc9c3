"""Bounds the bytes of large values that a worker's steps hold at once.

Sizes are those of the text. Parsed JSON takes about ten times as much.
"""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from threading import Condition
from typing import Any

from jobs.engine.lease import Claim
from models.settings import MAX_BODY_BYTES

# A smaller value is not counted: with one in every slot, a worker is still far from 1 GB.
LARGE_BYTES = 64 * 1024
# The step that has held memory longest may take what it needs, so that some step always goes on.
# These are for all of the others, and for those of one workflow once it has a step among them.
_SHARED_BYTES = MAX_BODY_BYTES
_WORKFLOW_BYTES = _SHARED_BYTES // 3

Sizes = Mapping[Any, int]  # by value, so that one which several steps read counts once


class MemoryBudget:
    def __init__(self) -> None:
        self._holders: dict[Claim, Sizes] = {}  # oldest first
        self._changed = Condition()

    def try_to_reserve(self, claim: Claim, sizes: Sizes) -> bool:
        with self._changed:
            wanted = {**self._holders.get(claim, {}), **sizes}
            if fits := self._fits(claim, wanted):
                self._holders[claim] = wanted
            return fits

    def reserve(self, claim: Claim, sizes: Sizes) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.try_to_reserve(claim, sizes))

    def release(self, claims: set[Claim], successors: Iterable[Claim]) -> None:
        """The successors go first, as they have been handed the values."""
        with self._changed:
            if not (released := claims & self._holders.keys()):
                return
            for claim in released:
                del self._holders[claim]
            for claim in filter(attrgetter("large_inputs"), successors):
                self.try_to_reserve(claim, claim.large_inputs)
            self._changed.notify_all()

    def _fits(self, claim: Claim, wanted: Sizes) -> bool:
        oldest = next(iter(self._holders), claim)
        if oldest is claim:
            return True
        others = [each for each in self._holders if each is not claim]
        siblings = [each for each in others if each.lane == claim.lane]
        if wanted.keys() <= self._sizes_of(others).keys():
            return True
        in_all = self._sizes_of(others) | dict(wanted)
        shared = sum(size for key, size in in_all.items() if key not in self._holders[oldest])
        own = sum((self._sizes_of(siblings) | dict(wanted)).values())
        return shared <= _SHARED_BYTES and (not siblings or own <= _WORKFLOW_BYTES)

    def _sizes_of(self, holders: Iterable[Claim]) -> dict[Any, int]:
        return {key: size for each in holders for key, size in self._holders[each].items()}
