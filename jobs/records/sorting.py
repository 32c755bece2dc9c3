"""Pages through records in the order of a field or of a built-in value."""

import operator
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Executable, Select, func, literal, select, tuple_

from jobs.records.index import KEY_LENGTH, keys_around, whole
from jobs.refusals import Invalid
from models.database import db
from models.paging import Page, page_of
from models.record import Record, RecordValue

# Numbers and addresses are in the order of the ids.
_LEADING: dict[str, list[Any]] = {
    "created_at": [Record.created_at],
    "updated_at": [Record.updated_at],
    "project": [func.coalesce(Record.project, "")],
}


def page_by_built_in(
    query: Select[Record], type_id: int, name: str, falling: bool, cursor: int | None, limit: int
) -> Page[Record]:
    order = [*_LEADING.get(name, []), Record.id]
    if cursor is not None:
        own = select(*order).where(Record.type_id == type_id, Record.id == cursor)
        query = query.where(_after(order, _place(own) if order[1:] else [cursor], falling))
    return page_of(_ordered(query, order, falling), Record.id, limit)


def page_by_field(
    query: Select[Record], value: Any, of_cursor: Any, falling: bool, limit: int
) -> Page[Record]:
    """`value` is the `RecordValue` that the query has joined, and `of_cursor` the last page's.

    The index puts long texts that start alike side by side, but in no order. So it only says how
    far the page reaches, and if there is a long text within that, the stretch is sorted in full.
    """
    indexed, exact = [value.key, value.record_id], [whole(value), value.record_id]
    if of_cursor is not None:
        key, text, record_id = of_cursor
        start, _ = _stretch(key, record_id, falling)
        query = query.where(_after(indexed, start, falling))
        if len(key) > KEY_LENGTH:
            query = query.where(_after(exact, [text or key, record_id], falling))
    keyed = _ordered(query.add_columns(value.key), indexed, falling)
    rows: Sequence[Any] = db.session.execute(keyed.limit(limit + 1)).all()
    found = [record for record, _ in rows]
    if all(len(key) <= KEY_LENGTH for _, key in rows):
        return Page(found[:limit], found[limit - 1].id if found[limit:] else None)
    _, end = _stretch(rows[-1][1], found[-1].id, falling)
    within = query.where(~_after(indexed, end, falling))
    return page_of(_ordered(within, exact, falling), Record.id, limit)


def value_at(cursor: int, type_id: int, field: str) -> Any:
    columns = RecordValue.key, RecordValue.long_text, RecordValue.record_id
    return _place(select(*columns).filter_by(record_id=cursor, field=field, type_id=type_id))


def _stretch(key: str, record_id: int, falling: bool) -> list[tuple[str, int]]:
    """The first and the last place in the index that a value might belong at."""
    return [(each, record_id) for each in sorted(keys_around(key), reverse=falling)]


def _place(query: Executable) -> Any:
    if (found := db.session.execute(query).first()) is None:
        raise Invalid("bad_cursor", "The record that this page follows is gone. Start again.")
    return found


def _after(order: Sequence[Any], place: Sequence[Any], falling: bool) -> ColumnElement[bool]:
    given = (literal(each, column.type) for each, column in zip(place, order, strict=True))
    after: ColumnElement[bool] = (operator.lt if falling else operator.gt)(
        tuple_(*order), tuple_(*given)
    )
    return after


def _ordered(query: Select[Any], order: Sequence[Any], falling: bool) -> Select[Any]:
    return query.order_by(*(each.desc() if falling else each for each in order))
