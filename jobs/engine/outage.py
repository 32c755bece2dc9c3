"""While the database is away every lease lapses, though its holder lives and has its result.

So a process that has seen an outage takes nothing over until the holders have had time to return.
"""

from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from models import clock
from models.database import db

RETRY_SECONDS = 0.5
# A worker tries the database every two seconds at least: once for us to notice, once for them.
_GRACE = timedelta(seconds=5)

_seen_at: datetime | None = None


def note_outage() -> None:
    global _seen_at
    _seen_at = clock.now()


def may_take_over() -> bool:
    return _seen_at is None or not _seen_at <= clock.now() < _seen_at + _GRACE


def lost_only_its_connection(error: Exception) -> bool:
    """Whether a connection broke, although the database answers on another."""
    if not (isinstance(error, DBAPIError) and error.connection_invalidated):
        return False
    try:
        db.session.rollback()
        db.session.execute(select(1))
    except SQLAlchemyError:
        return False
    return True
