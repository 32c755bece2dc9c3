"""Keep records' long values whole for searching, and index their times"""

import unicodedata

import sqlalchemy as sa
from alembic import op

from models.columns import Json, Prose, SortKey

revision = "0012"
down_revision = "0011"

_KEY_LENGTH = 200
_SEARCHED_LENGTH = 500
_CHUNK = 200

_records = sa.table(
    "records", sa.column("id"), sa.column("fields", Json), sa.column("search", Prose)
)
_values = sa.table(
    "record_values", *map(sa.column, ("record_id", "field", "key")), sa.column("long_text", Prose)
)


def upgrade() -> None:
    op.add_column("record_values", sa.Column("long_text", SortKey(), nullable=True))
    for time in ("created_at", "updated_at"):
        op.create_index(f"ix_records_type_id_{time}_id", "records", ["type_id", time, "id"])
    connection, last = op.get_bind(), (0, "")
    place = _values.c.record_id, _values.c.field
    cut_short = (
        sa.select(*place, _records.c.fields)
        .join(_records, _records.c.id == _values.c.record_id)
        .where(sa.func.length(_values.c.key) > _KEY_LENGTH)
        .order_by(*place)
        .limit(_CHUNK)
    )
    while rows := connection.execute(cut_short.where(sa.tuple_(*place) > last)).all():
        for record_id, field, fields in rows:
            if isinstance(text := fields.get(field), str):
                _keep_whole(connection, record_id, field, text)
        last = rows[-1].record_id, rows[-1].field


def _keep_whole(connection: sa.Connection, record_id: int, field: str, text: str) -> None:
    parts = unicodedata.normalize("NFKD", text.casefold())
    folded = "".join(part for part in parts if not "\u0300" <= part <= "\u036f")
    own = _values.update().filter_by(record_id=record_id, field=field)
    connection.execute(own.values(long_text=folded))
    if len(text) > _SEARCHED_LENGTH:
        longer = _records.c.search.concat(sa.literal(f"\n{folded}", Prose))
        connection.execute(_records.update().filter_by(id=record_id).values(search=longer))
