"""Values to and from PostgreSQL, with numbers exact. A type that JSON lacks arrives as its text."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from psycopg import postgres
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.types.array import register_all_arrays
from psycopg.types.string import StrDumperUnknown

from jobs.flow.reading import read_decimal, read_json
from models.values import dumps

_ANY_OTHER_TYPE = 0
_JSON_TYPES = {postgres.types["json"].oid, postgres.types["jsonb"].oid}


def as_parameter(value: Any, type_oid: int) -> str | None:
    """As text, for the server to read as whichever type the statement needs in that place."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and type_oid not in _JSON_TYPES:
        return _array(value)
    return dumps(value)


def _array(items: list[Any]) -> str:
    def element(item: Any) -> str:
        if item is None or isinstance(item, list):
            return "NULL" if item is None else _array(item)
        text = item if isinstance(item, str) else dumps(item)
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "{" + ",".join(map(element, items)) + "}"


def _number(text: str) -> Any:
    if text in ("NaN", "Infinity", "-Infinity"):
        return text
    return int(text) if text.lstrip("-").isdigit() else read_decimal(text)


def _loader(read: Callable[[str], Any]) -> type[Loader]:
    class Reader(Loader):
        def load(self, data: Buffer) -> Any:
            text = str(data, "utf-8")
            try:
                return read(text)
            except ValueError:  # such as the time 'infinity', or a number of 5,000 digits
                return text

    return Reader


_READERS: dict[str, Callable[[str], Any]] = {
    "bool": lambda text: text == "t",
    "int2 int4 int8 oid numeric float4 float8": _number,
    "json jsonb": read_json,
    "timestamp timestamptz": lambda text: datetime.fromisoformat(text).isoformat(),
}

ADAPTERS = AdaptersMap(types=postgres.types)
register_all_arrays(ADAPTERS)
ADAPTERS.register_dumper(str, StrDumperUnknown)
ADAPTERS.register_loader(_ANY_OTHER_TYPE, _loader(str))
for _names, _read in _READERS.items():
    for _name in _names.split():
        ADAPTERS.register_loader(_name, _loader(_read))
