"""Filters for lists. An `attribute` is a key of each item, or a path such as 'customer.name'."""

from typing import Any

from jobs.flow.expressions.arithmetic import add, divide
from jobs.flow.expressions.comparing import sort_keys
from jobs.flow.expressions.faults import wrong
from jobs.flow.expressions.filters.catalogue import FILTERS, TESTS, Catalogue
from jobs.flow.expressions.frame import Frame
from jobs.flow.expressions.kinds import is_number, to_list, to_number, to_text
from jobs.flow.expressions.lookup import Missing, follow, present
from jobs.flow.expressions.showing import describe

_NOTHING = Missing("")


@FILTERS.add("length", "count", cost=10)
def length(value: Any) -> int:
    """How many items, keys or characters."""
    if type(value) not in (list, dict, str):
        raise wrong(f"Text, a list or a map is needed, not {describe(value)}.")
    return len(value)


@FILTERS.add("list")
def list_(frame: Frame, value: Any) -> list[Any]:
    """A list as it is, a map's keys, or the characters of text."""
    frame.spend(length(value))
    return list(value)


@FILTERS.add()
def first(value: Any) -> Any:
    """The first item or character; missing if there is none."""
    return value[0] if _sequence(value) else _NOTHING


@FILTERS.add()
def last(value: Any) -> Any:
    """The last item or character; missing if there is none."""
    return value[-1] if _sequence(value) else _NOTHING


@FILTERS.add()
def reverse(frame: Frame, value: Any) -> Any:
    """Back to front."""
    frame.spend(len(_sequence(value)) // 8)
    return value[::-1]


@FILTERS.add()
def join(frame: Frame, items: list[Any], d: str = "", attribute: str | None = None) -> str:
    """The items as text, with `d` between them."""
    return frame.join([frame.text(item) for item in _pluck(frame, items, attribute)], d)


@FILTERS.add("map", cost=80)
def map_(frame: Frame, items: list[Any], *filter: Any, **options: Any) -> list[Any]:
    """Each item through a filter, `map('upper')`, or one key of each, `map(attribute='id')`."""
    if filter:
        return _apply(frame, FILTERS, items, filter, options)
    if "attribute" not in options or options.keys() - {"attribute", "default"}:
        raise wrong("Give the name of a filter, or attribute= and perhaps default=.")
    found = _find(frame, items, to_text(options["attribute"]))
    return [present(options.get("default", it)) if type(it) is Missing else it for it in found]


@FILTERS.add(cost=80)
def select(frame: Frame, items: list[Any], *test: Any) -> list[Any]:
    """The items that pass a test, `select('gt', 5)`, or that are true."""
    return _keep(frame, items, items, test, True)


@FILTERS.add(cost=80)
def reject(frame: Frame, items: list[Any], *test: Any) -> list[Any]:
    """The items that `select` would leave out."""
    return _keep(frame, items, items, test, False)


@FILTERS.add(cost=80)
def selectattr(frame: Frame, items: list[Any], attribute: str, *test: Any) -> list[Any]:
    """The items whose attribute passes a test: `selectattr('status', 'eq', 'paid')`."""
    return _keep(frame, items, _find(frame, items, attribute), test, True)


@FILTERS.add(cost=80)
def rejectattr(frame: Frame, items: list[Any], attribute: str, *test: Any) -> list[Any]:
    """The items that `selectattr` would leave out."""
    return _keep(frame, items, _find(frame, items, attribute), test, False)


@FILTERS.add("sum")
def sum_(frame: Frame, items: list[Any], attribute: str | None = None, start: Any = 0) -> Any:
    """The exact total."""
    total = to_number(start)
    for item in _pluck(frame, items, attribute):
        frame.spend(10 + len(item) if type(item) is str else 3)
        total = add(frame, total, to_number(item))
    return total


@FILTERS.add()
def average(frame: Frame, items: list[Any], attribute: str | None = None) -> Any:
    """The mean; missing if there are no items."""
    return divide(frame, sum_(frame, items, attribute), len(items)) if items else _NOTHING


@FILTERS.add("min")
def min_(frame: Frame, items: list[Any], *, attribute: str | None = None) -> Any:
    """The smallest or earliest item; missing if there is none."""
    keys = _order(frame, items, attribute, False)
    return items[keys.index(min(keys))] if items else _NOTHING


@FILTERS.add("max")
def max_(frame: Frame, items: list[Any], *, attribute: str | None = None) -> Any:
    """The largest or latest item; missing if there is none."""
    keys = _order(frame, items, attribute, False)
    return items[keys.index(max(keys))] if items else _NOTHING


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
    for item, value in zip(items, _pluck(frame, items, attribute), strict=True):
        kept.setdefault(_identity(frame, value, case_sensitive), item)
    return list(kept.values())


@FILTERS.add()
def groupby(frame: Frame, items: list[Any], attribute: str) -> list[Any]:
    """Pairs of a value and the items that have it, in order of first appearance."""
    groups: dict[Any, Any] = {}
    for item, value in zip(items, _pluck(frame, items, attribute), strict=True):
        groups.setdefault(_identity(frame, value, True), [value, []])[1].append(item)
    return list(groups.values())


@FILTERS.add()
def batch(frame: Frame, items: list[Any], size: int) -> list[Any]:
    """Lists of at most `size` items."""
    if size < 1:
        raise wrong("The size must be at least 1.")
    frame.spend(4 * len(items) // size)
    return [items[start : start + size] for start in range(0, len(items), size)]


@FILTERS.add()
def flatten(frame: Frame, items: list[Any]) -> list[Any]:
    """The items of a list of lists, in one list."""
    frame.spend(len(items) + sum(len(to_list(inner)) for inner in items))
    return [item for inner in items for item in inner]


def _sequence(value: Any) -> Any:
    return value if type(value) is str else to_list(value)


def _find(frame: Frame, items: list[Any], attribute: str) -> list[Any]:
    frame.spend(3 * attribute.count("."))
    keys = [
        int(key) if key.isdecimal() and str(int(key)) == key else key
        for key in attribute.split(".")
    ]
    frame.spend(len(items) * (2 + len(keys) + len(attribute) // 200))
    return [follow(frame, item, "item", keys) for item in items]


def _pluck(frame: Frame, items: list[Any], attribute: str | None) -> list[Any]:
    return items if attribute is None else list(map(present, _find(frame, items, attribute)))


def _apply(
    frame: Frame, catalogue: Catalogue, values: list[Any], call: Any, options: dict[str, Any]
) -> list[Any]:
    name, *arguments = call
    applied = catalogue.named(to_text(name), len(arguments), list(options))
    frame.spend(len(values) * (len(arguments) // 4))
    given = values if applied.takes_missing else map(present, values)
    results = [applied(frame, [value, *arguments], options) for value in given]
    if any(result is _NOTHING for result in results):
        raise Missing(f"(item | {name})").error()
    return results


def _keep(frame: Frame, items: list[Any], values: list[Any], test: Any, wanted: bool) -> list[Any]:
    answers = _apply(frame, TESTS, values, test, {}) if test else map(present, values)
    return [item for item, answer in zip(items, answers, strict=True) if bool(answer) is wanted]


def _order(frame: Frame, items: list[Any], attribute: str | None, cased: bool) -> list[Any]:
    frame.spend(3 * len(items))
    keys = sort_keys(frame, _pluck(frame, items, attribute))
    return keys if cased else [key.casefold() if type(key) is str else key for key in keys]


def _identity(frame: Frame, value: Any, cased: bool) -> Any:
    """Equal for equal values. It is text, as chosen numbers can be made to collide in a dict."""
    text = frame.text(value)
    frame.spend(6 + len(text) // 50)
    if is_number(value):
        return int, text.rstrip("0").rstrip(".") if "." in text else text
    return type(value), text if cased else text.casefold()
