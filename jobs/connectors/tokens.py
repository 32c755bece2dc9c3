"""Access tokens that a connection trades its secrets for. One worker asks, and all use it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256

from sqlalchemy import select, update

from jobs.accounts.sealing import seal, unseal
from jobs.connectors.http.messages import Request, Response
from jobs.connectors.http.session import Session
from jobs.connectors.lookups import before_sending
from jobs.connectors.renewal import shared_token
from jobs.connectors.token_endpoint import Tokens
from jobs.flow.declaration import Credentials
from jobs.flow.failures import PermanentError, TemporaryError, UnsentError
from models import clock
from models.connection import StoredConnection
from models.database import db, transaction
from models.values import dumps, loads

Grant = Callable[[Credentials, timedelta], Tokens]


def send_with_token(session: Session, grant: Grant, request: Request, turn: str = "") -> Response:
    """A provider may end a token before its time, so one that is refused is replaced, once."""
    token = None
    for _ in range(2):
        token = access_token(session, grant, refused=token)
        secrets = {**request.secret_headers, "Authorization": f"Bearer {token}"}
        signed = replace(request, secret_headers=secrets)
        response = session.send(signed, turn)
        # After a redirect, the request itself was accepted and must not be sent again.
        if response.status != 401 or response.request is not signed:
            break
    return response


@before_sending()
def access_token(
    session: Session, grant: Grant, refused: str | None = None, *, afresh: bool = False
) -> str:
    connection = session.connection
    kept, renew = partial(_kept, connection), partial(_obtain, connection, grant)
    refused = kept() if afresh else refused
    token = shared_token(("token", connection.id), kept, renew, refused, session.time_left)
    if token not in connection.tokens:
        connection.tokens.append(token)
    return token


def _kept(connection: Credentials) -> str | None:
    sealed = db.session.scalar(select(StoredConnection.encrypted_token).filter_by(id=connection.id))
    db.session.rollback()
    with suppress(PermanentError):  # sealed under an earlier key
        kept = loads(unseal(sealed)) if sealed else {}
        is_ours = kept.get("for") == _fingerprint(connection)
        if is_ours and datetime.fromisoformat(kept["until"]) > clock.now():
            return str(kept["token"])
    return None


def _obtain(connection: Credentials, grant: Grant, timeout: timedelta) -> str:
    try:
        tokens = grant(connection, timeout)
    except TemporaryError as error:
        raise UnsentError(error.code, error.message, hint=error.hint) from None
    kept = {
        "token": tokens.access_token,
        "until": tokens.good_until(),
        "for": _fingerprint(connection),
    }
    sealed = seal(dumps(kept).encode())
    with transaction() as database:
        database.execute(
            update(StoredConnection).filter_by(id=connection.id).values(encrypted_token=sealed)
        )
    return tokens.access_token


def _fingerprint(connection: Credentials) -> str:
    """A step may outlast a change to its connection. The old token must not go to the new host."""
    return sha256(dumps([connection.settings, connection.secrets]).encode()).hexdigest()
