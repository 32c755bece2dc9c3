"""An email, fetched or pushed, is stored, ends waits for an answer, and becomes an event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, select, union

from jobs import bell
from jobs.accounts.permissions import require
from jobs.engine.waiting.signals import emit
from jobs.flow.outcomes import reply_key
from jobs.mail.arrivals import TOO_LARGE, read_message
from jobs.mail.mailboxes import get_mailbox, mailbox_named
from jobs.mail.sendings import note_bounce
from jobs.mail.storing import Message, store
from jobs.mail.views import email_views
from jobs.records.staging import topic_of
from models import clock
from models.bulk import bulk_insert, new_ids
from models.database import transaction
from models.event import EventKind, EventStatus
from models.mailbox import Mailbox
from models.member import Member
from models.role import Permission
from models.run import UNFINISHED, RunStatus
from models.tables import emails, events, runs, sendings

_insert_events = bulk_insert(
    events, "organisation_id kind status payload created_at topic email_id".split()
)


@dataclass(frozen=True, slots=True)
class Pushed:
    email_id: int
    duplicate: bool
    event_id: int | None
    problem: str | None


def push_email(member: Member, slug: str, raw: bytes, *, too_large: bool = False) -> Pushed:
    """With `too_large`, `raw` is only its start. A duplicate runs only on newer versions."""
    get_mailbox(member, slug)
    require(member, Permission.SEND_EVENTS)
    message = read_message(raw, problem=TOO_LARGE if too_large else None)
    with transaction() as connection:
        mailbox = mailbox_named(member.organisation_id, slug, lock=True)
        event_ids = receive(connection, mailbox, [message], duplicates_too=True)
    return Pushed(message.id, not message.is_new, next(iter(event_ids), None), message.problem)


def receive(
    connection: Connection,
    mailbox: Mailbox,
    messages: Sequence[Message],
    *,
    duplicates_too: bool = False,
) -> list[int]:
    """The mailbox is locked. Returns the events."""
    _mark_our_own(connection, mailbox, messages)
    store(connection, mailbox, messages)
    heard = [each for each in messages if not each.problem and (each.is_new or duplicates_too)]
    views = email_views([each.id for each in heard])
    for message in [each for each in heard if each.is_new]:
        if message.parsed.bounce:
            note_bounce(mailbox.id, message.parsed.bounce)
        elif message.continues_thread and not message.parsed.automatic:
            for run_id in _runs_in_thread(connection, mailbox, message.thread):
                emit(
                    connection, mailbox.organisation_id, reply_key(run_id), False, views[message.id]
                )
                bell.ring(bell.STEPS)
    staged = {
        "organisation_id": mailbox.organisation_id,
        "kind": EventKind.EMAIL,
        "status": EventStatus.PENDING,
        "topic": topic_of("email", mailbox.slug),
        "created_at": clock.now(),
    }
    if heard:
        bell.ring(bell.OUTBOX)
    return new_ids(
        _insert_events(
            connection,
            (staged | {"email_id": m.id, "payload": {"email": views[m.id]}} for m in heard),
        )
    )


def _mark_our_own(connection: Connection, mailbox: Mailbox, messages: Sequence[Message]) -> None:
    """By its Message-ID or its sender, in case a server on the way drops our headers."""
    named = [each.parsed.message_id for each in messages if each.parsed.message_id]
    ours = set(
        connection.scalars(select(sendings.c.message_id).where(sendings.c.message_id.in_(named)))
    )
    for message in messages:
        mail = message.parsed
        if mail.message_id in ours or (
            (mail.from_address or "").lower() == mailbox.address.lower() and not mail.reply_to
        ):
            message.parsed = replace(mail, automatic="It is our own mail.")


def _runs_in_thread(connection: Connection, mailbox: Mailbox, thread: str) -> set[int]:
    """Those that may yet wait: it began them, or they or a run that they called wrote in it."""
    in_thread = select(emails.c.id).where(
        emails.c.mailbox_id == mailbox.id, emails.c.thread == thread
    )
    writers = select(sendings.c.run_id).where(sendings.c.email_id.in_(in_thread))
    began = select(runs.c.id).where(runs.c.email_id.in_(in_thread), runs.c.position.is_(None))
    level, found = set(connection.scalars(union(writers, began))), set()
    while level:
        rows = connection.execute(
            select(*runs.c["id", "status", "parent_id", "position"]).where(runs.c.id.in_(level))
        ).all()
        found |= {run.id for run in rows if run.status in (*UNFINISHED, RunStatus.FAILED)}
        level = {run.parent_id for run in rows if run.parent_id and run.position is None}
    return found
