"""Alerts, as people read them."""

from collections.abc import Sequence

from jobs.accounts.permissions import require
from models.alert import Alert
from models.database import db
from models.member import Member
from models.paging import DEFAULT_LIMIT, Page, newest_first
from models.role import Permission


def list_alerts(
    member: Member, is_open: bool | None, cursor: int | None = None, limit: int = DEFAULT_LIMIT
) -> Page[Alert]:
    require(member, Permission.PUBLISH_WORKFLOWS)
    require(member, Permission.VIEW_RUNS)
    told = Alert.within(member.organisation_id).where(Alert.opened_at.is_not(None))
    if is_open is not None:
        told = told.where(
            Alert.resolved_at.is_(None) if is_open else Alert.resolved_at.is_not(None)
        )
    return newest_first(told, Alert.id, cursor, limit)


def current_alerts(organisation_id: int) -> Sequence[Alert]:
    """With those that have been noticed and have not lasted long enough to be told."""
    return db.session.scalars(Alert.within(organisation_id).filter_by(resolved_at=None)).all()
