"""Filters for maps."""

from typing import Any

from jobs.flow.expressions.filters.catalogue import FILTERS
from jobs.flow.expressions.frame import Frame


@FILTERS.add()
def keys(value: dict[str, Any]) -> list[str]:
    """The keys, as a list."""
    return list(value)


@FILTERS.add()
def values(value: dict[str, Any]) -> list[Any]:
    """The values, as a list."""
    return list(value.values())


@FILTERS.add()
def items(frame: Frame, value: dict[str, Any]) -> list[Any]:
    """Pairs of a key and its value."""
    frame.spend(3 * len(value))
    return [list(pair) for pair in value.items()]


@FILTERS.add()
def merge(value: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """With the keys of another map added, or put in place of its own."""
    return value | other
