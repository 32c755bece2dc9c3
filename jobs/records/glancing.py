"""Finds a few records of any type as someone types, without reading them all."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Select, select

from jobs.flow.forms import FieldType
from jobs.records.index import folded
from jobs.records.kinds import Kind
from models.database import db
from models.record import Record, RecordValue

# No index finds a word in the middle of a value. Reading this many takes a few milliseconds.
READ_THROUGH = 10_000

_SPELLED = (FieldType.TEXT, FieldType.EMAIL)


@dataclass(frozen=True, slots=True)
class Glance:
    records: Sequence[Record]
    unfinished: Sequence[Kind]  # the types in which a full search may find more


def glance(kinds: Sequence[Kind], text: str, limit: int) -> Glance:
    """A record with that number comes first, and then the newest."""
    if not (kinds and folded(text).strip()):
        return Glance([], [])
    matches = {kind: _matches(kind, folded(text), limit) for kind in kinds}
    ids = sorted({each for some, _ in matches.values() for each in some})[-limit:]
    numbered = select(Record).where(
        Record.type_id.in_(kind.id for kind in kinds), Record.number.in_({text, text.upper()})
    )
    others = select(Record).where(Record.id.in_(ids)).order_by(Record.id.desc())
    found = dict.fromkeys([*db.session.scalars(numbered), *db.session.scalars(others)])
    records = list(found)[:limit]
    listed = {record.id for record in records}
    unfinished = [kind for kind, (some, read) in matches.items() if some - listed or not read]
    return Glance(records, unfinished)


def _matches(kind: Kind, text: str, limit: int) -> tuple[set[int], bool]:
    """Some ids, and whether every record was read. An older one matches by a value's start."""
    newest = select(Record.id).filter_by(type_id=kind.id).order_by(Record.id.desc())
    unread = db.session.scalar(newest.offset(READ_THROUGH).limit(1))
    has_words = (Record.search.contains(word, autoescape=True) for word in text.split()[:10])
    queries = [newest.where(Record.id > (unread or 0), *has_words)]
    if unread:
        spelled = (field for field in kind.definition.fields if field.type in _SPELLED)
        queries += [_starting_with(kind, field.name, text) for field in spelled]
    ids = {each for query in queries for each in db.session.scalars(query.limit(limit + 1))}
    return ids, unread is None


def _starting_with(kind: Kind, field: str, start: str) -> Select[int]:
    values = select(RecordValue.record_id).filter_by(type_id=kind.id, field=field)
    span = RecordValue.key >= start, RecordValue.key < start + chr(sys.maxunicode)
    return values.where(*span).order_by(RecordValue.key)
