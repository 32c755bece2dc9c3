"""Every list is newest first, and pages by `limit` and `cursor`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, Field

from console.api.inputs import Query
from models.paging import DEFAULT_LIMIT, MAX_LIMIT, Page

Row = TypeVar("Row")
Item = TypeVar("Item")


def _read_cursor(cursor: Any) -> int:
    if isinstance(cursor, str) and re.fullmatch("c[0-9a-f]{1,15}", cursor):
        return int(cursor[1:], 16)
    raise ValueError("'cursor' must be the 'next' of an earlier page.")


Cursor = Annotated[int | None, BeforeValidator(_read_cursor, json_schema_input_type=str | None)]


class Paging(Query):
    limit: int = Field(DEFAULT_LIMIT, ge=1, le=MAX_LIMIT)
    cursor: Cursor = Field(None, description="The `next` of the page before.")

    def cut(self, rows: Iterable[Any]) -> Page[Any]:
        """For the short lists that are loaded whole."""
        left = [row for row in rows if self.cursor is None or row.id < self.cursor]
        shown = sorted(left, key=lambda row: -row.id)[: self.limit]
        return Page(shown, shown[-1].id if len(left) > self.limit else None)

    def cut_in_order(self, rows: Sequence[Row]) -> Page[Row]:
        """For the short lists whose rows have no id. The cursor counts those already given."""
        start = self.cursor or 0
        end = start + self.limit
        return Page(rows[start:end], end if end < len(rows) else None)


@dataclass
class Listing(Generic[Item]):
    items: list[Item]
    next: str | None


def listing(page: Page[Row], show: Callable[[Row], Item]) -> Listing[Item]:
    return Listing([show(row) for row in page.items], f"c{page.next:x}" if page.next else None)
