"""Reading one key of each item of a list, or a path such as 'customer.name'."""

from typing import Any

from jobs.flow.expressions.frame import Frame
from jobs.flow.expressions.lookup import Missing, follow, present

# What a filter gives when a list has no item to offer.
NOTHING = Missing("")


def find(frame: Frame, items: list[Any], attribute: str) -> list[Any]:
    frame.spend(3 * attribute.count("."))
    keys = [
        int(key) if key.isdecimal() and str(int(key)) == key else key
        for key in attribute.split(".")
    ]
    frame.spend(len(items) * (2 + len(keys) + len(attribute) // 200))
    return [follow(frame, item, "item", keys) for item in items]


def pluck(frame: Frame, items: list[Any], attribute: str | None) -> list[Any]:
    return items if attribute is None else list(map(present, find(frame, items, attribute)))
