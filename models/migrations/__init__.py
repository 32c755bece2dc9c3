"""Brings a database's schema up to date, with Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, func, select

from models.database import transaction

# Any number that no other program on the same PostgreSQL is likely to pick.
_LOCK = 0x52554E57


def configuration(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent))
    return config


def migrate() -> None:
    """All or nothing, and safe to start on several machines at once."""
    with transaction() as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        command.upgrade(configuration(connection), "head")
