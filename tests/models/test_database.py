import sqlite3

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from models.database import db, is_away, transaction

on_postgresql = pytest.mark.parametrize("database", ["postgresql"])


def error_of(*statements, **parameters):
    with pytest.raises(DBAPIError) as raised, transaction() as connection:
        [connection.execute(text(statement), parameters) for statement in statements]
    return raised.value


@pytest.mark.parametrize("database", ["sqlite"])
@pytest.mark.parametrize(
    "statement",
    [
        "SELECT 'a' LIKE :long",
        "SELECT * FROM no_such_table",
        "SELECT json('{')",
        "SELECT abs(-9223372036854775807 - 1)",
        "SELECT " + " + ".join(["1"] * 20_000),
    ],
    ids=["long pattern", "no table", "bad JSON", "overflow", "deep expression"],
)
def test_a_statement_that_sqlite_will_never_run_is_no_outage(app, statement):
    assert not is_away(error_of(statement, long="x" * 51_000))


@on_postgresql
@pytest.mark.parametrize(
    "statements",
    [
        ["SET LOCAL statement_timeout = 1", "SELECT pg_sleep(5)"],
        ["SELECT repeat('xx', 1000000000)"],
        ["SELECT currval('runs_id_seq')"],
    ],
    ids=["too slow", "too large", "wrong state"],
)
def test_a_statement_that_postgresql_will_never_run_is_no_outage(app, statements):
    db.engine.dispose()
    assert not is_away(error_of(*statements))


@on_postgresql
def test_a_statement_that_the_driver_cannot_send_is_no_outage(app):
    with pytest.raises(DBAPIError, match="65535") as raised:
        db.session.connection().exec_driver_sql("SELECT " + "%s," * 70_000 + "1", (1,) * 70_000)

    assert not is_away(raised.value)


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_busy_sqlite_is_away(app):
    other = sqlite3.connect(db.engine.url.database)
    other.execute("BEGIN IMMEDIATE")
    db.session.execute(text("PRAGMA busy_timeout = 1"))

    assert is_away(error_of("SELECT 1"))
    other.close()
    db.engine.dispose()


@on_postgresql
@pytest.mark.parametrize(
    "statements",
    [
        ["SELECT pg_terminate_backend(pg_backend_pid())"],
        ["SET TRANSACTION READ ONLY", "DELETE FROM runs"],
    ],
    ids=["lost", "standby"],
)
def test_a_postgresql_that_drops_the_connection_or_only_reads_is_away(app, statements):
    assert is_away(error_of(*statements))


@on_postgresql
def test_a_postgresql_that_is_down_is_away(database_away):
    with database_away():
        assert is_away(error_of("SELECT 1"))
