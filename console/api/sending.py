"""The outgoing queue, and the switch that stops it."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

from pydantic import Field

from console.api.answers import Time, time_of
from console.api.inputs import Nothing
from console.api.listing import Listing, Paging, listing
from console.api.routing import Routes
from jobs.accounts.permissions import require
from jobs.mail import sendings, switch
from models.member import Member
from models.role import Permission
from models.sending import UNSENT, Sending, SendingStatus
from models.settings import settings

routes = Routes()


class SendingFilter(Paging):
    show: Literal["all", "unsent", "to_review"] = Field(
        "all", description="`to_review` is what waits for a person in To do."
    )


@dataclass
class SendingSwitch:
    """`enabled` is the instance's SEND_ENABLED. The count of `unsent` stops at 10,001."""

    stopped: bool
    stopped_at: Time | None
    stopped_by: str | None
    enabled: bool
    unsent: int


@dataclass
class RecipientFate:
    address: str
    status: str
    detail: str


@dataclass
class SendingSummary:
    """`email` is its copy in the mailbox. Runwell's own mail has none, and no run."""

    id: int
    mailbox: str
    status: SendingStatus
    subject: str
    recipients: list[RecipientFate]
    reason: str | None
    attempts: int
    to_review: bool
    message_id: str
    email: int | None
    run_id: int | None
    node: str | None
    created_at: Time
    sent_at: Time | None

    @classmethod
    def of(cls, sending: Sending, stopped: bool) -> Self:
        return cls(
            id=sending.id,
            mailbox=sending.mailbox.slug,
            status=sendings.shown_status(sending, stopped),
            subject=sending.subject,
            recipients=[RecipientFate(to, **fate) for to, fate in sending.recipients.items()],
            reason=sending.reason,
            attempts=sending.attempts,
            to_review=sending.to_review_since is not None,
            message_id=sending.message_id,
            email=sending.email_id,
            run_id=sending.run_id,
            node=sending.node,
            created_at=time_of(sending.created_at),
            sent_at=time_of(sending.sent_at),
        )


@routes("GET", "/sending")
def get_switch(member: Member) -> SendingSwitch:
    """Read whether sending is stopped"""
    require(member, Permission.MANAGE_SENDING)
    organisation = member.organisation
    return SendingSwitch(
        stopped=switch.is_stopped(organisation.id),
        stopped_at=time_of(organisation.sending_stopped_at),
        stopped_by=organisation.sending_stopped_by,
        enabled=settings().send_enabled,
        unsent=sendings.count_unsent(organisation.id),
    )


@routes("POST", "/sending/stop")
def stop_sending(member: Member, body: Nothing) -> SendingSwitch:
    """Hold all outgoing mail"""
    switch.stop_sending(member)
    return get_switch(member)


@routes("POST", "/sending/resume")
def resume_sending(member: Member, body: Nothing) -> SendingSwitch:
    """Release the mail that the stop has held"""
    switch.resume_sending(member)
    return get_switch(member)


@routes("GET", "/sendings")
def list_sendings(member: Member, query: SendingFilter) -> Listing[SendingSummary]:
    """List outgoing messages"""
    if query.show == "to_review":
        page = sendings.sendings_to_review(member, query.cursor, query.limit)
    else:
        statuses = UNSENT if query.show == "unsent" else tuple(SendingStatus)
        page = sendings.list_sendings(member, statuses, query.cursor, query.limit)
    stopped = switch.is_stopped(member.organisation_id)
    return listing(page, partial(SendingSummary.of, stopped=stopped))


@routes("GET", "/sendings/<id:sending_id>")
def get_sending(member: Member, sending_id: int) -> SendingSummary:
    """Read what has become of an outgoing message"""
    return _summary(sendings.get_sending(member, sending_id))


@routes("POST", "/sendings/<id:sending_id>/arrived")
def confirm_arrival(member: Member, sending_id: int, body: Nothing) -> SendingSummary:
    """Say that a message whose outcome is unknown did arrive"""
    return _summary(sendings.it_arrived(member, sending_id))


@routes("POST", "/sendings/<id:sending_id>/send-again")
def send_again(member: Member, sending_id: int, body: Nothing) -> SendingSummary:
    """Send an unknown or failed message again, or release one that the breaker holds"""
    return _summary(sendings.send_again(member, sending_id))


@routes("POST", "/sendings/<id:sending_id>/discard")
def discard_sending(member: Member, sending_id: int, body: Nothing) -> SendingSummary:
    """Discard a waiting message, or take an unknown or failed one off To do"""
    return _summary(sendings.discard(member, sending_id))


def _summary(sending: Sending) -> SendingSummary:
    return SendingSummary.of(sending, switch.is_stopped(sending.organisation_id))
