"""Brings a database's schema up to date. Alembic takes 7 MiB, so it is loaded only for that."""

from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, select

from models.database import transaction
from models.schema import NEWEST, refuse_newer, revision_of

# Any number that no other program on the same PostgreSQL is likely to pick.
_LOCK = 0x52554E57


def configuration(connection: Connection) -> Any:
    from alembic.config import Config  # noqa: PLC0415

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent))
    return config


def lock_schema(connection: Connection) -> None:
    """Until the transaction ends. On SQLite, its write lock does this already."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def migrate(revision: str = "head") -> None:
    """All or nothing, and safe to start on several machines at once."""
    with transaction() as connection:
        lock_schema(connection)
        refuse_newer(current := revision_of(connection))
        if current != NEWEST:
            from alembic import command  # noqa: PLC0415

            command.upgrade(configuration(connection), revision)
