"""Filters that put the items of a list in order, or in groups."""

from typing import Any

from jobs.flow.expressions.comparing import sort_keys
from jobs.flow.expressions.filters.attributes import NOTHING, pluck
from jobs.flow.expressions.filters.catalogue import FILTERS
from jobs.flow.expressions.frame import Frame
from jobs.flow.expressions.identity import identity


@FILTERS.add("min")
def min_(frame: Frame, items: list[Any], *, attribute: str | None = None) -> Any:
    """The smallest or earliest item; missing if there is none."""
    keys = _order(frame, items, attribute, False)
    return items[keys.index(min(keys))] if items else NOTHING


@FILTERS.add("max")
def max_(frame: Frame, items: list[Any], *, attribute: str | None = None) -> Any:
    """The largest or latest item; missing if there is none."""
    keys = _order(frame, items, attribute, False)
    return items[keys.index(max(keys))] if items else NOTHING


@FILTERS.add()
def sort(
    frame: Frame,
    items: list[Any],
    reverse: bool = False,
    case_sensitive: bool = False,
    attribute: str | None = None,
) -> list[Any]:
    """In rising order, or falling with `reverse=true`."""
    frame.spend(len(items) * len(items).bit_length() // 2)
    keys = _order(frame, items, attribute, case_sensitive)
    return [items[at] for at in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]


@FILTERS.add()
def unique(
    frame: Frame, items: list[Any], case_sensitive: bool = True, attribute: str | None = None
) -> list[Any]:
    """The first of each set of equal items."""
    kept: dict[Any, Any] = {}
    for item, value in zip(items, pluck(frame, items, attribute), strict=True):
        kept.setdefault(_identity(frame, value, case_sensitive), item)
    return list(kept.values())


@FILTERS.add()
def groupby(frame: Frame, items: list[Any], attribute: str) -> list[Any]:
    """Pairs of a value and the items that have it, in order of first appearance."""
    groups: dict[Any, Any] = {}
    for item, value in zip(items, pluck(frame, items, attribute), strict=True):
        groups.setdefault(_identity(frame, value, True), [value, []])[1].append(item)
    return list(groups.values())


def _order(frame: Frame, items: list[Any], attribute: str | None, cased: bool) -> list[Any]:
    frame.spend(3 * len(items))
    keys = sort_keys(frame, pluck(frame, items, attribute))
    return keys if cased else [key.casefold() if type(key) is str else key for key in keys]


def _identity(frame: Frame, value: Any, cased: bool) -> Any:
    frame.spend(3)
    found = identity(frame, value)
    if cased:
        return found
    return found.casefold() if isinstance(found, str) else found.decode().casefold().encode()
