"""Connections to PostgreSQL that stay open but carry nothing, while new ones work."""

import time
from contextlib import ExitStack

import pytest
from sqlalchemy import create_engine, make_url, text
from sqlalchemy.exc import DBAPIError

from models import read_deadline
from models.database import is_away, set_read_deadline
from tests.support.relay import Relay
from tests.support.servers import PgBouncer, eventually

LOCK = text("SELECT pg_try_advisory_xact_lock(17)")


@pytest.fixture(params=["direct", "through PgBouncer"])
def relay(postgres, request, monkeypatch):
    monkeypatch.setattr(read_deadline, "SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(read_deadline, "UNREACHABLE_SECONDS", 0.5)
    with ExitStack() as stack:
        port = postgres.port
        if request.param != "direct":
            port = stack.enter_context(PgBouncer(port)).port
        relay = stack.enter_context(Relay(port))
        relay.swallows_closes = True
        yield relay


@pytest.fixture
def engine(postgres, relay):
    url = make_url(postgres.url()).set(drivername="postgresql+psycopg", port=relay.port)
    engine = create_engine(url, connect_args={"connect_timeout": 2, "prepare_threshold": None})
    set_read_deadline(engine)
    yield engine
    engine.dispose()


def is_free(engine):
    with engine.connect() as connection:
        return connection.scalar(LOCK)


@pytest.mark.parametrize("back_in_time", [True, False])
def test_a_dead_connection_is_given_up_and_its_locks_are_freed(engine, relay, back_in_time):
    with engine.connect() as connection:
        assert connection.scalar(LOCK)
        relay.go_silent()
        if back_in_time:
            relay.resume()
        with pytest.raises(DBAPIError, match="gone silent") as raised:
            connection.commit()
    relay.resume()

    assert is_away(raised.value)
    assert eventually(lambda: is_free(engine), 5)


def test_a_long_statement_is_waited_for(engine):
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT 1 FROM pg_sleep(3)")) == 1


def test_a_connection_that_died_in_the_pool_fails_no_request(engine, relay):
    assert is_free(engine)
    relay.go_silent()
    relay.resume()
    time.sleep(0.6)

    assert is_free(engine)
