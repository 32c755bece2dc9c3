"""After a restore nothing runs and nothing is sent, until an admin releases the hold."""

import time
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Mapped

from models.base import Base, CreatedAt, Id
from models.database import db
from models.settings import settings

# A hold begins only in a database that no worker is using, so "none" can be trusted for a while.
_TRUSTED_SECONDS = 2
_none_until = 0.0


class Hold(Base):
    """There is one row or none. It covers the whole instance, so it has no organisation."""

    __tablename__ = "holds"

    id: Mapped[Id]
    backup_taken_at: Mapped[datetime]
    created_at: Mapped[CreatedAt]


def is_held() -> bool:
    """Cheap enough for the hot path. A release is seen at once."""
    global _none_until
    if time.monotonic() < _none_until:
        return False
    if db.session.connection().scalar(select(Hold.id)) is not None:
        return True
    _none_until = time.monotonic() + _TRUSTED_SECONDS
    return False


def forget_there_was_none() -> None:
    global _none_until
    _none_until = 0.0


def automation_may_run() -> bool:
    return settings().automation_enabled and not is_held()
