"""Lists page by cursor, so a deep page costs the same as the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Select, func, literal_column, select
from sqlalchemy.orm import InstrumentedAttribute

from models.database import db

T = TypeVar("T")

DEFAULT_LIMIT = 50
MAX_LIMIT = 500
# Counting stops just past this, and pages show it as "10,000+".
COUNT_CAP = 10_000


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: Sequence[T]
    next: int | None  # the cursor of the page after this one


def newest_first(
    query: Select[T], key: InstrumentedAttribute[int], cursor: int | None, limit: int
) -> Page[T]:
    if cursor is not None:
        query = query.where(key < cursor)
    return page_of(query.order_by(key.desc()), key, limit)


def page_of(ordered: Select[T], key: InstrumentedAttribute[Any], limit: int) -> Page[T]:
    """If more rows follow, the cursor is the last one's `key`."""
    found = db.session.scalars(ordered.limit(limit + 1)).all()
    return Page(found[:limit], getattr(found[limit - 1], key.key) if len(found) > limit else None)


def capped_count(query: Select[Any]) -> int:
    rows: Select[Any] = query.with_only_columns(literal_column("1"), maintain_column_froms=True)
    return (
        db.session.scalar(select(func.count()).select_from(rows.limit(COUNT_CAP + 1).subquery()))
        or 0
    )
