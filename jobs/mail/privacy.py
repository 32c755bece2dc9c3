"""A run or an event says what its email says, so lists show it only to the mailbox's readers."""

from sqlalchemy import ColumnElement, SQLColumnExpression, exists, or_, true

from jobs.mail.mailboxes import readable_mailboxes
from models.email import Email
from models.member import Member
from models.role import Permission


def open_to(member: Member, email_id: SQLColumnExpression[int | None]) -> ColumnElement[bool]:
    """`require_access` as a condition, on `Run.email_id` or `Event.email_id`."""
    if member.can(Permission.READ_ALL_MAIL):
        return true()
    mailbox_ids = [mailbox.id for mailbox in readable_mailboxes(member)]
    if not mailbox_ids:
        return email_id.is_(None)
    readable = exists().where(Email.id == email_id, Email.mailbox_id.in_(mailbox_ids))
    return or_(email_id.is_(None), readable.correlate_except(Email))
