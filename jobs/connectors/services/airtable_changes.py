"""Lists the records of an Airtable table that have changed.

A record carries no time of change, and an offset does not last. So the cursor is the time at which
the last whole listing began, and the next reaches back before it and repeats some records.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace
from werkzeug.http import parse_date

from jobs.connectors.feeds import Item, Page, Rewound, Stage
from jobs.connectors.http.session import Session
from jobs.connectors.services.airtable import EXPIRED_OFFSET, Record, call, path_of, read
from jobs.flow.declaration import Credentials
from jobs.flow.failures import PermanentError, StepError, TemporaryError
from models import clock

# An edit can show in listings later than the time that it is given. Airtable states no bound.
OVERLAP = timedelta(minutes=2)
# So once in this time a listing goes over it all again, and as much before. That costs a few calls.
LOOK_BACK = timedelta(hours=1)
# A million records, twice what the largest plan's base holds.
MAX_PAGES = 10_000
_TIMEOUT = timedelta(seconds=60)
# LAST_MODIFIED_TIME() is blank for a record that was never edited, which would drop it.
_CHANGED_AFTER = "IS_AFTER(IF(LAST_MODIFIED_TIME(), LAST_MODIFIED_TIME(), CREATED_TIME()), '{}')"
# These change with the clock or with other records, while nobody edits this one.
_COMPUTED = frozenset(
    "aiText autoNumber button count createdBy createdTime externalSyncSource formula "
    "lastModifiedBy lastModifiedTime lookup multipleLookupValues rollup".split()
)


class _Cursor(msgspec.Struct):
    table: str
    read_up_to: datetime
    stage: Stage = Stage.SURVEY
    looked_back_at: datetime | None = None
    # Of the listing under way, if there is one.
    began_at: datetime | None = None
    offset: str | None = None
    pages: int = 0

    @property
    def looks_back(self) -> bool:
        return self.read_up_to - (self.looked_back_at or self.read_up_to) >= LOOK_BACK


class _Listing(msgspec.Struct):
    records: list[Record]
    offset: str | None = None


class _Field(msgspec.Struct):
    id: str
    name: str
    type: str


class _Table(msgspec.Struct):
    id: str
    name: str
    fields: list[_Field]


class _Schema(msgspec.Struct):
    tables: list[_Table]


def changed_records(
    connection: Credentials, base: str, table: str, stored: dict[str, Any] | None, since: datetime
) -> Iterator[Page]:
    """Up to the end of one listing of changes. With no `stored` cursor it starts at `since`."""
    path, fields = path_of(base, table), None
    cursor = msgspec.convert(stored, _Cursor) if stored else _Cursor(path, since)
    if cursor.table != path:  # it may be another table, none of whose records has been seen
        cursor = _Cursor(path, cursor.read_up_to)
    while True:
        session, stage = Session(connection, _TIMEOUT, patient=True), cursor.stage
        try:
            records, cursor = _next_page(session, base, cursor)
        except StepError as error:
            if error.code in (EXPIRED_OFFSET, "endless_listing"):
                afresh = _Cursor(path, cursor.read_up_to, stage, cursor.looked_back_at)
                raise Rewound(error, msgspec.to_builtins(afresh)) from None
            raise
        if records and fields is None:
            fields = _edited_fields(session, base, table)
        items = [Item(record.id, record.shown, record.values) for record in records]
        is_last = not cursor.offset and stage is not Stage.SURVEY
        yield Page(msgspec.to_builtins(cursor), stage, is_last, items, fields or {})
        if is_last:
            return


def _next_page(session: Session, base: str, cursor: _Cursor) -> tuple[list[Record], _Cursor]:
    asked_at, query = clock.now(), {"filterByFormula": _formula(cursor), "offset": cursor.offset}
    response = call(session, "GET", cursor.table, base, query=query)
    listing = read(response, _Listing)
    # The earlier of two clocks, so that it does not matter which of them is wrong.
    began_at = cursor.began_at or min(
        asked_at, parse_date(response.headers.get("date")) or asked_at
    )
    if not listing.offset:
        if cursor.stage is Stage.SURVEY:
            return listing.records, _Cursor(cursor.table, cursor.read_up_to, Stage.CATCH_UP)
        looked_back_at = (
            began_at if cursor.looks_back else cursor.looked_back_at or cursor.read_up_to
        )
        return listing.records, _Cursor(cursor.table, began_at, Stage.FOLLOW, looked_back_at)
    if listing.offset == cursor.offset or cursor.pages >= MAX_PAGES:
        message = "Airtable's listing never comes to an end."
        raise TemporaryError("endless_listing", message, hint="It is read again from its start.")
    following = replace(cursor, began_at=began_at, offset=listing.offset, pages=cursor.pages + 1)
    return listing.records, following


def _formula(cursor: _Cursor) -> str:
    start = cursor.read_up_to - OVERLAP if cursor.stage is Stage.FOLLOW else cursor.read_up_to
    if cursor.looked_back_at and cursor.looks_back:
        start = cursor.looked_back_at - LOOK_BACK
    # Times may be kept to the second, and the comparison is strict.
    after = start.replace(microsecond=0).astimezone(UTC) - timedelta(milliseconds=1)
    changed = _CHANGED_AFTER.format(after.isoformat(timespec="milliseconds").replace("+00:00", "Z"))
    return f"NOT({changed})" if cursor.stage is Stage.SURVEY else changed


def _edited_fields(session: Session, base: str, table: str) -> dict[str, str]:
    schema = read(call(session, "GET", f"meta/bases/{base}/tables", base), _Schema)
    for each in schema.tables:
        if table.casefold() in (each.id.casefold(), each.name.casefold()):
            return {field.id: field.name for field in each.fields if field.type not in _COMPUTED}
    message = f"The base {base} describes no table '{table}'."
    raise PermanentError("unknown_table", message, hint="Name the table by its id (tbl…).")
