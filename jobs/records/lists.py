"""Finds records: one by its id, or a page by search, filters and order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, exists, select, tuple_
from sqlalchemy.orm import aliased, selectinload

from jobs.accounts.permissions import require
from jobs.flow.expressions import as_text
from jobs.flow.forms import read_answer
from jobs.flow.record_types import RecordField
from jobs.records.index import folded, sort_key
from jobs.records.kinds import Kind, get_kind, kind_of
from jobs.records.links import fields_linking_to, find_targets
from jobs.records.narrowing import Narrowing, narrowed
from jobs.refusals import Invalid, NotFound
from models.columns import MAX_ID
from models.database import db
from models.member import Member
from models.paging import DEFAULT_LIMIT, Page, capped_count, newest_first, page_of
from models.record import Record, RecordChange, RecordValue
from models.role import Permission
from models.run import Run


class Comparison(StrEnum):
    """An empty value is equal to null, and neither below nor above anything."""

    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LTE = "lte"
    GT = "gt"
    GTE = "gte"
    CONTAINS = "contains"  # within a text's first 200 characters


@dataclass(frozen=True, slots=True)
class Filter:
    field: str
    comparison: Comparison
    value: Any


@dataclass(frozen=True, slots=True)
class Selection:
    search: str = ""  # each word is somewhere in its number or its values
    filters: Sequence[Filter] = ()
    project: str | None = None
    sort: str = ""  # a field, with "-" before it for falling order; by default the newest first


@dataclass(frozen=True, slots=True)
class Linking:
    """The records of one type that link to a record through one field."""

    kind: Kind
    field: RecordField
    found: Page[Record]


def get_record(member: Member, slug: str, record_id: int) -> Record:
    query = select(Record).filter_by(type_id=get_kind(member, slug).id, id=min(record_id, MAX_ID))
    if record := db.session.scalar(query):
        return record
    raise NotFound("not_found", f"There is no {slug} {record_id}.")


def record_with_id(member: Member, record_id: int) -> Record:
    """Of any type."""
    require(member, Permission.VIEW_RECORDS)
    if record := db.session.scalar(
        Record.within(member.organisation_id).filter_by(id=min(record_id, MAX_ID))
    ):
        return record
    raise NotFound("not_found", f"There is no record {record_id}.")


def history_of(
    record: Record, cursor: int | None = None, limit: int = DEFAULT_LIMIT
) -> Page[RecordChange]:
    query = (
        select(RecordChange)
        .filter_by(record_id=record.id)
        .options(selectinload(RecordChange.actor))
    )
    return newest_first(query, RecordChange.id, cursor, limit)


def get_change(record: Record, change_id: int) -> RecordChange:
    query = select(RecordChange).filter_by(record_id=record.id, id=min(change_id, MAX_ID))
    if change := db.session.scalar(query):
        return change
    raise NotFound("not_found", f"{record.number} has no such change.")


def changes_since(record: Record, revision: int) -> Sequence[RecordChange]:
    """Oldest first, up to the record as it was loaded."""
    between = RecordChange.revision.between(revision + 1, record.revision)
    query = select(RecordChange).filter_by(record_id=record.id).where(between)
    return db.session.scalars(query.order_by(RecordChange.id)).all()


def get_run_on(member: Member, record: Record, run_id: int) -> Run:
    """Someone who cannot view runs may still follow those that act as them."""
    query = select(Run).filter_by(record_id=record.id, id=min(run_id, MAX_ID))
    if (run := db.session.scalar(query)) is None:
        raise NotFound("not_found", f"{record.number} has no run {run_id}.")
    if run.actor_id != member.id:
        require(member, Permission.VIEW_RUNS)
    return run


def linking_to(record: Record, limit: int) -> list[Linking]:
    groups = []
    for kind, field in fields_linking_to(kind_of(record)):
        query, value = _joined(select(Record), kind, field)
        query = query.where(value.key == sort_key(field, record.id))
        found = page_of(query.order_by(value.record_id.desc()), Record.id, limit)
        if found.items:
            groups.append(Linking(kind, field, found))
    return groups


def find_records(
    kind: Kind, selection: Selection, cursor: int | None = None, limit: int = DEFAULT_LIMIT
) -> Page[Record]:
    """The cursor is the id of the page's last record, whatever the order."""
    return _page(kind, selection, *_sorted(kind, selection), cursor, limit)


def find_and_count_records(
    kind: Kind, selection: Selection, cursor: int | None
) -> tuple[Page[Record], int]:
    query, value = _sorted(kind, selection)
    found = _page(kind, selection, query, value, cursor, DEFAULT_LIMIT)
    # Counting repeats the search, which a list of one page can spare.
    return found, capped_count(query) if found.next or cursor else len(found.items)


def count_records(kind: Kind, selection: Selection) -> int:
    return capped_count(_selected(kind, selection))


def has_words(search: str) -> ColumnElement[bool] | None:
    """None if it has no words."""
    words = folded(search).split()[:10]
    return and_(*(Record.search.contains(w, autoescape=True) for w in words)) if words else None


def _sorted(kind: Kind, selection: Selection) -> tuple[Select[Record], Any]:
    """The records, and the value that they are sorted by, if they are."""
    if not selection.sort:
        return _selected(kind, selection), None
    field = _field(kind, selection.sort.removeprefix("-"))
    # A filter on the sorted field says where in its index to begin.
    bounds = [each for each in selection.filters if each.field == field.name]
    rest = replace(selection, filters=[each for each in selection.filters if each not in bounds])
    query, value = _joined(_selected(kind, rest), kind, field)
    return query.where(*(_condition(kind, field, each, value.key) for each in bounds)), value


def _page(
    kind: Kind,
    selection: Selection,
    query: Select[Record],
    value: Any,
    cursor: int | None,
    limit: int,
) -> Page[Record]:
    if value is None:
        return newest_first(query, Record.id, cursor, limit)
    falling, name = selection.sort.startswith("-"), selection.sort.removeprefix("-")
    if cursor is not None:
        key = db.session.scalar(
            select(RecordValue.key).filter_by(record_id=cursor, field=name, type_id=kind.id)
        )
        if key is None:
            raise Invalid("bad_cursor", "The record that this page follows is gone. Start again.")
        place, last = tuple_(value.key, value.record_id), tuple_(key, cursor)
        query = query.where(place < last if falling else place > last)
    order = (each.desc() if falling else each for each in (value.key, value.record_id))
    return page_of(query.order_by(*order), Record.id, limit)


def _selected(kind: Kind, selection: Selection) -> Select[Record]:
    query = own = select(Record).filter_by(type_id=kind.id)
    if selection.project:
        query = query.where(Record.project == selection.project)
    narrowings: list[Narrowing] = []
    for each in selection.filters:
        field, value = _field(kind, each.field), aliased(RecordValue)
        meeting = select(value.record_id).where(value.type_id == kind.id, value.field == field.name)
        condition = _condition(kind, field, each, value.key)
        # Without the type, the only index that serves is the one by record.
        one = exists().where(value.record_id == Record.id, value.field == field.name, condition)
        narrowings.append(Narrowing(meeting.where(condition), one))
    if (searched := has_words(selection.search)) is not None:
        narrowings.append(Narrowing(own.with_only_columns(Record.id).where(searched), searched))
    return query.where(*narrowed(own, narrowings)).execution_options(populate_existing=True)


def _joined(query: Select[Record], kind: Kind, field: RecordField) -> tuple[Select[Record], Any]:
    value = aliased(RecordValue)
    own = (value.record_id == Record.id) & (value.type_id == kind.id) & (value.field == field.name)
    return query.join(value, own), value


def _condition(kind: Kind, field: RecordField, wanted: Filter, stored: Any) -> ColumnElement[bool]:
    if wanted.comparison is Comparison.CONTAINS:
        found: ColumnElement[bool] = stored.contains(folded(as_text(wanted.value)), autoescape=True)
        return found
    value = read_answer(field.model_copy(update={"required": False}), wanted.value)
    if field.target and value is not None:
        value = find_targets(kind, field, [value]).get(value, 0)
    key = sort_key(field, value)
    conditions: dict[Comparison, ColumnElement[bool]] = {
        Comparison.EQ: stored == key,
        Comparison.NE: stored != key,
        Comparison.LT: (stored < key) & (stored > ""),
        Comparison.LTE: (stored <= key) & (stored > ""),
        Comparison.GT: stored > key,
        Comparison.GTE: (stored >= key) & (stored > ""),
    }
    return conditions[wanted.comparison]


def _field(kind: Kind, name: str) -> RecordField:
    if problem := kind.definition.unknown_field(name):
        raise Invalid("invalid_input", problem, field=name)
    return kind.definition.by_name[name]
