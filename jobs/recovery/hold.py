"""Releasing the hold that a restore leaves."""

from sqlalchemy import delete, func, select

from jobs import bell
from jobs.accounts.audit import audit_in
from jobs.refusals import Conflict, Forbidden
from models.audit import Act
from models.database import db, transaction
from models.hold import Hold
from models.member import Member
from models.organisation import Organisation
from models.role import Permission


def current_hold() -> Hold | None:
    return db.session.scalar(select(Hold))


def may_release(member: Member) -> bool:
    """The hold covers every organisation, so it is for the admins of the instance's first."""
    return member.organisation_id == _first_organisation() and member.can(Permission.MANAGE_MEMBERS)


def release_as(member: Member) -> None:
    if not may_release(member):
        message = "Only an admin of the instance's first organisation can release the hold."
        raise Forbidden("forbidden", message)
    release(member)


def release(member: Member | None = None) -> None:
    """Without a member, it is the machine's operator."""
    with transaction() as connection:
        if not connection.execute(delete(Hold)).rowcount:
            raise Conflict("not_held", "Nothing is on hold.")
        if first := _first_organisation():
            audit_in(first, member, Act.RESTORE_RELEASED)
        for work in (bell.OUTBOX, bell.STEPS, bell.MAIL):
            bell.ring(work)


def _first_organisation() -> int | None:
    return db.session.scalar(select(func.min(Organisation.id)))
