"""Messages that runs leave for members. Each member sees only their own."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.orm import selectinload

from jobs.flow.declaration import Actor
from models import clock
from models.columns import MAX_ID
from models.database import db, transaction
from models.member import Member
from models.notification import Notification
from models.paging import DEFAULT_LIMIT, Page, capped_count, newest_first
from models.tables import notifications

_INSERT = insert(notifications)


def notify(actor: Actor, recipients: Sequence[Any], message: str) -> None:
    shared = {
        "organisation_id": actor.organisation_id,
        "message": message,
        "record_id": actor.record_id,
        "run_id": actor.run_id,
        "created_at": clock.now(),
        "expires": True,
    }
    db.session.connection().execute(
        _INSERT, [shared | {"member_id": each.id} for each in recipients]
    )


def list_notifications(
    member: Member, *, unread: bool = False, cursor: int | None = None, limit: int = DEFAULT_LIMIT
) -> Page[Notification]:
    query = (
        select(Notification)
        .filter_by(member_id=member.id)
        .options(selectinload(Notification.record))
    )
    return newest_first(
        query.filter_by(read_at=None) if unread else query, Notification.id, cursor, limit
    )


def count_unread(member: Member) -> int:
    return capped_count(select(Notification).filter_by(member_id=member.id, read_at=None))


def mark_read(member: Member, *, up_to_id: int) -> None:
    """`up_to_id` is the newest that the member has seen."""
    unread = update(Notification).filter_by(member_id=member.id, read_at=None)
    with transaction() as connection:
        connection.execute(
            unread.where(Notification.id <= min(up_to_id, MAX_ID)).values(read_at=clock.now())
        )
