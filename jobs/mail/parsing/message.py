"""A raw message as the values that Runwell works with."""

from dataclasses import dataclass
from datetime import datetime

from jobs.mail.parsing.automatic import has_null_return_path, why_automatic
from jobs.mail.parsing.bounces import Bounce, bounce_of
from jobs.mail.parsing.contents import Attachment, attachments_of, body_of
from jobs.mail.parsing.headers import Headers
from jobs.mail.parsing.parts import read_parts


@dataclass(frozen=True)
class ParsedEmail:
    message_id: str | None  # with its angle brackets
    references: list[str]  # oldest first
    from_address: str | None
    from_name: str
    to: list[str]
    cc: list[str]
    reply_to: list[str]
    return_path: str | None  # empty for the null path, which must never be answered
    subject: str
    date: datetime | None
    text: str
    html: str | None
    attachments: list[Attachment]
    automatic: str | None  # why a program is taken to have sent it
    bounce: Bounce | None


def parse_email(raw: bytes) -> ParsedEmail:
    """Raises `Unreadable` for what is no message, or is past the limits in `parts`."""
    root = read_parts(raw)
    headers = root.headers
    sender = next(iter(headers.mailboxes("from")), None)
    body = body_of(root)
    text = body.text
    bounce = bounce_of(root, text)
    references = headers.message_ids("references") + headers.message_ids("in-reply-to")
    return ParsedEmail(
        message_id=next(iter(headers.message_ids("message-id")), None),
        references=list(dict.fromkeys(references)),
        from_address=sender.address if sender else None,
        from_name=sender.name if sender else "",
        to=headers.addresses("to"),
        cc=headers.addresses("cc"),
        reply_to=headers.addresses("reply-to"),
        return_path=_return_path(headers),
        subject=headers.text("subject"),
        date=headers.date("date"),
        text=text,
        html=body.html or None,
        attachments=attachments_of(root),
        automatic="bounce" if bounce else why_automatic(headers),
        bounce=bounce,
    )


def _return_path(headers: Headers) -> str | None:
    if has_null_return_path(headers):
        return ""
    return next(iter(headers.addresses("return-path")), None)
