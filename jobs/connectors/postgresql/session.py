"""A session with the user's database: made through the guard, and bound by a total deadline."""

import os
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from threading import Timer
from typing import Any

import psycopg

from jobs.connectors import guard
from jobs.connectors.postgresql.errors import failure_of, unreachable
from jobs.connectors.postgresql.values import ADAPTERS
from jobs.flow.declaration import Credentials

Session = psycopg.Connection[tuple[Any, ...]]

_SSL_MODES = {"tls": "verify-full", "unverified": "require", "none": "disable"}
# The server's own time limit comes first, and ends more cleanly. This is for one that is silent.
_GRACE_SECONDS = 1
# A server that is up answers sooner, and one that is not should not cost a whole step's time.
_CONNECT_SECONDS = 10
_NO_FILE = "/nonexistent"


@contextmanager
def opened(credentials: Credentials, timeout: timedelta) -> Iterator[Session]:
    """Whatever is not committed inside it is rolled back, so each failure here had no effect."""
    deadline = time.monotonic() + timeout.total_seconds()
    try:
        session = _connect(credentials, deadline)
    except (OSError, psycopg.Error) as error:
        raise unreachable(credentials, error) from None
    with closing(session), _cut_off(session, deadline + _GRACE_SECONDS):
        try:
            yield session
        except psycopg.Error as error:
            raise failure_of(error, timed_out=time.monotonic() > deadline) from None


def begin(session: Session, timeout: timedelta, *, writes: bool) -> None:
    """Each setting is local to the transaction, which a pooler such as PgBouncer allows."""
    limit = max(timeout // timedelta(milliseconds=1), 1)
    session.execute(
        f"BEGIN {'' if writes else 'READ ONLY'}; SET LOCAL statement_timeout = {limit}; "
        f"SET LOCAL idle_in_transaction_session_timeout = {limit}; SET LOCAL DateStyle = ISO"
    )


def _connect(credentials: Credentials, deadline: float) -> Session:
    given = credentials.settings
    addresses = guard.permitted_addresses(given["host"], deadline)
    return psycopg.connect(
        host=",".join(given["host"] for _ in addresses),  # only for the certificate's name
        hostaddr=",".join(map(str, addresses)),
        port=given["port"],
        dbname=given["database"],
        user=given["username"],
        password=credentials.secrets.get("password", ""),
        sslmode=_SSL_MODES[given["security"]],
        sslrootcert=_authorities() if given["security"] == "tls" else _NO_FILE,
        connect_timeout=int(min(guard.time_left(deadline) / len(addresses), _CONNECT_SECONDS)) + 1,
        application_name="runwell",
        client_encoding="utf8",
        # Left to itself, libpq would sign in with what it finds on the worker's machine.
        passfile=_NO_FILE,
        sslcert=_NO_FILE,
        gssencmode="disable",
        options="",
        autocommit=True,
        prepare_threshold=None,
        cursor_factory=psycopg.RawCursor,
        context=ADAPTERS,
    )


def _authorities() -> str:
    """Those that HTTPS trusts. The OpenSSL that comes with psycopg looks in the wrong place."""
    return ssl.get_default_verify_paths().cafile or "system"


@contextmanager
def _cut_off(session: Session, deadline: float) -> Iterator[None]:
    """psycopg waits for an answer without limit, so the socket is shut under it."""

    def shut() -> None:
        with suppress(OSError):
            wire.shutdown(socket.SHUT_RDWR)

    with socket.socket(fileno=os.dup(session.fileno())) as wire:
        timer = Timer(deadline - time.monotonic(), shut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
