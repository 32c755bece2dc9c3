"""Brings stored records into line with a changed definition, and loses no value in doing so."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, delete, select

from jobs.flow.expressions import as_text
from jobs.flow.forms import FieldType, read_answer
from jobs.flow.record_types import Definition, RecordField
from jobs.records import index
from jobs.records.kinds import Kind
from jobs.records.links import find_targets
from jobs.refusals import Conflict, Invalid
from models.bulk import bulk_update
from models.tables import record_values, records
from models.values import dumps

_CHUNK = 1000
_NUMERIC = (FieldType.NUMBER, FieldType.MONEY)

_rewrite = bulk_update(records, ["id"], ["fields", "search"])


def refit_records(connection: Connection, before: Definition, kind: Kind) -> None:
    """A dropped field's values stay in their records, and come back if the field does."""
    shapes = {field.name: (field.type, field.target) for field in before.fields}
    fresh = [f for f in kind.definition.fields if shapes.get(f.name) != (f.type, f.target)]
    dropped = shapes.keys() - kind.definition.by_name.keys()
    if not (fresh or dropped):
        return
    for field in fresh:
        if (old := before.by_name.get(field.name)) and old.target:
            _require_no_links(connection, kind, old)
    affected = [*dropped, *(field.name for field in fresh)]
    stale = record_values.c.field.in_(affected)
    connection.execute(delete(record_values).where(record_values.c.type_id == kind.id, stale))
    for chunk in _in_chunks(connection, kind):
        fields = {record.id: dict(record.fields) for record in chunk}
        for field in fresh:
            _convert(kind, field, chunk, fields)
        index.index_new(connection, kind, fields, fresh)
        rows = [
            {
                "id": r.id,
                "fields": fields[r.id],
                "search": index.search_text(kind, r.number, fields[r.id]),
            }
            for r in chunk
            if any(r.fields.get(name) is not None for name in affected)
        ]
        _rewrite(connection, rows)


def _in_chunks(connection: Connection, kind: Kind) -> Iterator[Sequence[Any]]:
    own = select(records).where(records.c.type_id == kind.id).order_by(records.c.id).limit(_CHUNK)
    last_id = 0
    while chunk := connection.execute(own.where(records.c.id > last_id)).all():
        yield chunk
        last_id = chunk[-1].id


def _convert(
    kind: Kind, field: RecordField, chunk: Sequence[Any], fields: dict[int, dict[str, Any]]
) -> None:
    filled = [record for record in chunk if record.fields.get(field.name) is not None]
    targets = {}
    if field.target:
        targets = find_targets(kind, field, {str(record.fields[field.name]) for record in filled})
    for record in filled:
        stored = record.fields[field.name]
        try:
            value = read_answer(field, stored)
        except Invalid:
            value = None
        value = targets.get(str(value)) if field.target else value
        # A postcode such as 01234 reads as a number, but not as the same value.
        if value is None or (field.type in _NUMERIC and as_text(value) != as_text(stored).strip()):
            message = (
                f"{record.number} holds {dumps(stored)[:80]} in '{field.name}', which is no "
                f"{field.type}. Change it first, or add a new field."
            )
            raise Conflict("values_do_not_fit", message, field="fields")
        fields[record.id][field.name] = value


def _require_no_links(connection: Connection, kind: Kind, field: RecordField) -> None:
    """An id means nothing as another type of value, or in another type of record."""
    values = record_values.c
    linked = select(values.record_id).where(
        values.type_id == kind.id, values.field == field.name, values.key > ""
    )
    if connection.execute(linked.limit(1)).first():
        message = f"'{field.name}' holds links to a {field.target}. Add a new field instead."
        raise Conflict("values_do_not_fit", message, field="fields")
