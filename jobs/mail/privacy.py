"""What holds an email's words is private to its mailbox, and shown only to that one's readers.

`private_to` has the mailbox's id. It passes from an email to its event and its runs, and from a run
to whatever that one starts or sends data to.
"""

from collections.abc import Collection

from sqlalchemy import (
    ColumnElement,
    Connection,
    SQLColumnExpression,
    case,
    or_,
    select,
    true,
    update,
)

from jobs.accounts.permissions import require
from jobs.mail.mailboxes import permission_to_read, readable_mailboxes
from models.database import db
from models.lineage import with_ancestors
from models.mailbox import Mailbox
from models.member import Member
from models.role import Permission
from models.tables import runs

# No mailbox has this id. As with one that was deleted, it takes the right to read all mail.
SEVERAL_MAILBOXES = -1


def require_access(member: Member, private_to: int | None) -> None:
    if private_to is not None and not member.can(Permission.READ_ALL_MAIL):
        slug = db.session.scalar(select(Mailbox.slug).filter_by(id=private_to))
        require(member, permission_to_read(slug) if slug else Permission.READ_ALL_MAIL)


def open_to(member: Member, private_to: SQLColumnExpression[int | None]) -> ColumnElement[bool]:
    """`require_access` as a condition."""
    if member.can(Permission.READ_ALL_MAIL):
        return true()
    if mailbox_ids := [mailbox.id for mailbox in readable_mailboxes(member)]:
        return or_(private_to.is_(None), private_to.in_(mailbox_ids))
    return private_to.is_(None)


def private_to_all(parts: Collection[int | None]) -> int | None:
    """For what holds each of these."""
    mailbox_ids = set(parts) - {None}
    return SEVERAL_MAILBOXES if len(mailbox_ids) > 1 else next(iter(mailbox_ids), None)


def make_private(connection: Connection, run_ids: Collection[int], private_to: int) -> None:
    """For runs that mail reaches on their way, and their ancestors, which read their results."""
    was_open = runs.c.private_to.is_(None)
    connection.execute(
        update(runs)
        .where(runs.c.id.in_(with_ancestors(run_ids)))
        .where(was_open | runs.c.private_to.not_in([private_to, SEVERAL_MAILBOXES]))
        .values(private_to=case((was_open, private_to), else_=SEVERAL_MAILBOXES))
    )
