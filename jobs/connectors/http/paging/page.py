"""One page of a listing."""

import re
from dataclasses import dataclass
from typing import Any

from jobs.connectors.http.messages import Response
from jobs.flow.failures import PermanentError, TemporaryError


@dataclass(frozen=True, slots=True, repr=False)
class Page:
    number: int  # in the order of reading, from 1
    response: Response
    body: Any
    items: list[Any]


def read_page(number: int, response: Response, items_path: str) -> Page:
    body = response.value()
    items = [] if response.status == 204 else _items_in(body, items_path, number)
    return Page(number, response, body, items)


def value_at(value: Any, path: str) -> Any:
    """`data.-1.id` is the last item's id. A key may hold dots itself, as `@odata.nextLink` does."""
    while path:
        if isinstance(value, dict) and path in value:
            return value[path]
        step, _, path = path.partition(".")
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _items_in(body: Any, path: str, number: int) -> list[Any]:
    if not isinstance(body, list | dict):
        raise TemporaryError("bad_response", f"Page {number} is not JSON, or was cut short.")
    found = value_at(body, path)
    if isinstance(found, list):
        return found
    # Some services leave an empty list out. With a mistyped path, there is one elsewhere.
    if found is None and not (_holds_a_list(body) or value_at(body, "error")):
        return []
    keys = f" It has {', '.join(body)[:200]}." if isinstance(body, dict) else ""
    message = f"Page {number} has no list at '{path}'." if path else f"Page {number} is not a list."
    raise PermanentError("no_items", message + keys, hint="Say where the list is, with 'items'.")


def _holds_a_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_a_list, value.values()))
    return isinstance(value, list) and bool(value)
