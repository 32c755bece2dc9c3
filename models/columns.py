"""Column types that behave alike on PostgreSQL and SQLite."""

import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import BigInteger, DateTime, Dialect, Integer, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from models.values import dumps, loads

MAX_ID = 2**63 - 1

# SQLite numbers rows by itself only for a key that is spelled INTEGER.
BigId = BigInteger().with_variant(Integer, "sqlite")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Prose(TypeDecorator[str]):
    """Text for people to read. PostgreSQL refuses NUL, and neither database takes a surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


class SortKey(Prose):
    """Compared byte by byte, whatever the database's language."""

    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else Text(collation="C")


class Json(TypeDecorator[Any]):
    """Kept as text, since `jsonb` refuses NUL and reorders keys. None is SQL's NULL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else loads(value)


class Moment(TypeDecorator[datetime]):
    """An aware time, read back in UTC. SQLite keeps it as text of fixed width, which sorts."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> Any:
        if value is None:
            return None
        value = value.astimezone(UTC)  # PostgreSQL refuses some of the offsets that people write
        return value.isoformat(" ", "microseconds") if dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return datetime.fromisoformat(value) if dialect.name == "sqlite" else value.astimezone(UTC)


class byte_length(FunctionElement[int]):
    """Of text or bytes. PostgreSQL knows it without reading the value."""

    type = Integer()
    inherit_cache = True


@compiles(byte_length)
def _byte_length(element: byte_length, compiler: SQLCompiler, **options: Any) -> str:
    value = compiler.process(element.clauses, **options)
    is_sqlite = compiler.dialect.name == "sqlite"  # which has `octet_length` only from 3.43
    return f"length(CAST({value} AS BLOB))" if is_sqlite else f"octet_length({value})"
