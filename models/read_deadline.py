"""Notices a connection to PostgreSQL that is open but dead, as behind a proxy or after a failover.

No fixed deadline suits both a claim and a migration. So when an answer is slow to come, a second
connection asks the server whether it is working on the statement. If not, the first is given up,
and its session is ended on the server, which frees the locks that its transaction holds.

A session is known by a random `application_name`, which a pooler passes on, unlike a process id.
"""

import os
import secrets
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from typing import Any, NoReturn

import psycopg
from psycopg.errors import ConnectionTimeout
from sqlalchemy import Engine, event, exc

# How long a statement may be silent before the server is asked about it, and asked again.
SILENCE_SECONDS = 5
# How long it may be silent while the server cannot be reached at all.
UNREACHABLE_SECONDS = 15
# The server may have finished just before it was asked.
_ON_ITS_WAY_SECONDS = 1

_IS_WORKING = """
    SELECT count(*) > 0 FROM pg_stat_activity
    WHERE application_name = %s AND wait_event_type IS DISTINCT FROM 'Client'
"""
_END = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ANY(%s)"

# When this process last gave a connection up, and the sessions that the server may still keep.
_lost_at = 0.0
_abandoned: set[str] = set()

Waiting = Generator[Any, Any, Any]  # psycopg's: it yields to wait, and is sent the socket's state


def notice_dead_connections(engine: Engine, working: Callable[[float], None]) -> None:
    """`working` is told of the seconds for which the server was seen to work on a statement."""

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, arguments: Any, options: dict[str, Any]) -> Any:
        chosen = options.get("application_name") or os.environ.get("PGAPPNAME", "runwell")
        name = f"{chosen:.46} {secrets.token_hex(8)}"  # PostgreSQL keeps 63 characters
        named: dict[str, Any] = options | {"application_name": name}
        connection = _Connection.connect(*arguments, **named)
        connection.open_second = partial(_Connection.connect, *arguments, **options)
        connection.name, connection.working = name, working
        connection.end_abandoned_sessions()
        return connection

    @event.listens_for(engine, "checkin")
    def note_use(connection: Any, record: Any) -> None:
        record.info["used_at"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def replace_if_dead(connection: Any, record: Any, proxy: Any) -> None:
        """Or the first request after a quiet spell would fail for an outage that is long over."""
        now = time.monotonic()
        if now - record.info.get("used_at", now) > SILENCE_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except psycopg.Error as error:
                raise exc.InvalidatePoolError from error


class _Connection(psycopg.Connection[Any]):
    name = ""  # a second connection has none
    open_second: Callable[[], "_Connection"]
    working: Callable[[float], None]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._opened_at = time.monotonic()

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        """Every exchange with the server passes through here."""
        return super().wait(self._with_deadline(gen), *arguments, **options)

    def close(self) -> None:
        # The pool closes all that are older than a lost one, and the server may not hear of it.
        if self.name and self._opened_at < _lost_at:
            _abandoned.add(self.name)
        super().close()

    def end_abandoned_sessions(self) -> None:
        if names := list(_abandoned):
            with suppress(psycopg.errors.InsufficientPrivilege), self.transaction():
                self.execute(_END, [names])
            _abandoned.difference_update(names)

    def _with_deadline(self, exchange: Waiting) -> Waiting:
        alive_at = asked_at = time.monotonic()
        is_dead = False
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted  # which returns ten times a second, ready or not
                now = time.monotonic()
                if ready:
                    alive_at = asked_at = now
                    is_dead = False
                elif is_dead and now - asked_at > _ON_ITS_WAY_SECONDS:
                    self._give_up()
                elif not is_dead and now - asked_at > SILENCE_SECONDS:
                    is_working = self._ask_the_server(silent_for=now - alive_at)
                    is_dead, asked_at = is_working is False, time.monotonic()
                    if is_working:
                        self.working(asked_at - alive_at)
                        alive_at = asked_at
                wanted = exchange.send(ready)
        except StopIteration as done:
            return done.value

    def _ask_the_server(self, silent_for: float) -> bool | None:
        """Whether it is working on this connection's statement, or None if it does not say."""
        if not self.name:
            return False
        if self.info.parameter_status("application_name") != self.name:  # a proxy renamed it
            return None
        try:
            with closing(self.open_second()) as second:
                return second.execute(_IS_WORKING, [self.name]).fetchone() == (True,)
        except ConnectionTimeout:
            return False if silent_for >= UNREACHABLE_SECONDS else None
        except psycopg.Error:  # such as too many connections
            return None

    def _give_up(self) -> NoReturn:
        global _lost_at
        _lost_at = time.monotonic()
        self.close()
        if self.name:
            with suppress(psycopg.Error), closing(self.open_second()) as second:
                second.end_abandoned_sessions()
        raise psycopg.OperationalError("The connection has gone silent, and is given up.")
