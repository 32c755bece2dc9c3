"""Finds the records that a spreadsheet's column of links names, by number, title or id."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Select, select

from jobs.flow.expressions.showing import preview
from jobs.records.index import sort_key
from jobs.records.kinds import Kind
from jobs.records.sheets.grid import Broken
from models.columns import MAX_ID
from models.database import db
from models.tables import record_values, records

_CHUNK = 1000


def find_named(target: Kind, names: Collection[str]) -> dict[str, int | Broken]:
    own = select(records.c.id).where(records.c.type_id == target.id)
    numbers = _ids_by(own, records.c.number, {*names, *map(str.upper, names)})
    found: dict[str, Any] = {name: numbers.get(name) or numbers.get(name.upper()) for name in names}
    others = [name for name in names if not found[name]]
    found |= _by_title(target, others)
    digits = [name for name in others if name.isdecimal() and len(name) < len(str(MAX_ID))]
    # Digits that are titles (flat 101), or numbers that lost their zeros, must not pass for ids.
    if not any(found[name] for name in digits) and not target.number(1).isdecimal():
        ids = _ids_by(own, records.c.id, map(int, digits))
        found |= {name: ids.get(int(name)) for name in digits}
    return {name: _only(target, name, found[name]) for name in names}


def _by_title(target: Kind, names: list[str]) -> dict[str, list[int] | None]:
    field = target.definition.by_name.get(target.definition.title_field or "")
    if field is None:
        return {}
    as_text = field.model_copy(update={"type": "text"})
    keys = {name: sort_key(as_text, name) for name in names}
    titled = select(record_values.c.record_id).filter_by(type_id=target.id, field=field.name)
    ids = _ids_by(titled, record_values.c.key, set(keys.values()))
    return {name: ids.get(key) for name, key in keys.items()}


def _ids_by(query: Select[Any], column: Any, wanted: Iterable[Any]) -> dict[Any, list[int]]:
    listed, found = list(wanted), defaultdict(list)
    for start in range(0, len(listed), _CHUNK):
        chunk = query.add_columns(column).where(column.in_(listed[start : start + _CHUNK]))
        for record_id, value in db.session.execute(chunk):
            found[value].append(record_id)
    return found


def _only(target: Kind, name: str, ids: list[int] | None) -> int | Broken:
    if not ids:
        return Broken(f"There is no {target.slug} {preview(name)}.")
    if len(ids) > 1:
        example = target.number(1)
        message = f"{len(ids)} records are called {preview(name)}."
        return Broken(f"{message} Give the {target.slug}'s number instead, such as {example}.")
    return ids[0]
