"""Seals everything afresh under SECRET_KEY, so that the keys before it can be forgotten."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select, true, update
from sqlalchemy.orm import InstrumentedAttribute

from jobs.accounts.audit import audit_in
from jobs.accounts.sealing import seal, unseal
from jobs.flow.failures import StepError
from models.alert import AlertChannel
from models.audit import Act
from models.connection import StoredConnection
from models.database import db, transaction
from models.mailbox import Mailbox
from models.organisation import Organisation
from models.sending import Sending


@dataclass(frozen=True, slots=True)
class Sealed:
    column: InstrumentedAttribute[Any]
    called: str  # with `{}` for the row's `name`
    name: InstrumentedAttribute[Any]
    where: ColumnElement[bool] = true()  # noqa: RUF009


SEALED = (
    Sealed(StoredConnection.encrypted_secrets, "The connection '{}'", StoredConnection.slug),
    Sealed(StoredConnection.encrypted_token, "The access token of '{}'", StoredConnection.slug),
    Sealed(AlertChannel.encrypted_url, "The alert channel '{}'", AlertChannel.slug),
    Sealed(Mailbox.encrypted_tokens, "The sign-in of the mailbox '{}'", Mailbox.slug),
    Sealed(Sending.raw, "The unsent message {}", Sending.id, Sending.email_id.is_(None)),
)


def seal_afresh() -> int:
    """Safe beside running processes, and to run again. What no key opens is left as it is."""
    count = sum(_reseal(sealed, row.id) for sealed, row in _rows())
    with transaction() as connection:
        for organisation_id in connection.scalars(select(Organisation.id)).all():
            audit_in(organisation_id, None, Act.KEY_ROTATED)
    return count


def unreadable() -> list[str]:
    """Names whatever no known key opens."""
    return [sealed.called.format(row.name) for sealed, row in _rows() if _opened(row.value) is None]


def _rows() -> Iterator[tuple[Sealed, Any]]:
    for sealed in SEALED:
        held = select(sealed.column.class_.id, sealed.name.label("name"))
        held = held.add_columns(sealed.column.label("value"))
        for row in db.session.execute(held.where(sealed.column.is_not(None), sealed.where)).all():
            yield sealed, row


def _reseal(sealed: Sealed, row_id: int) -> bool:
    model = sealed.column.class_
    with transaction() as connection:
        # Read again under its lock, so that a secret which was replaced meanwhile is not put back.
        locked = select(sealed.column).where(model.id == row_id).with_for_update(key_share=True)
        value = connection.scalar(locked)
        if value is None or (secret := _opened(value)) is None:
            return False
        fresh = seal(secret).encode() if isinstance(value, bytes) else seal(secret)
        connection.execute(update(model).filter_by(id=row_id).values({sealed.column: fresh}))
    return True


def _opened(value: str | bytes) -> bytes | None:
    try:
        return unseal(value)
    except StepError:
        return None
