"""An outgoing message as its reader would get it: one that was simulated, or one that went."""

from collections.abc import Sequence
from typing import Any

from jobs.mail.parsing import Attachment, ParsedEmail
from models.email import Email
from models.file import File


def previewed(mail: ParsedEmail) -> dict[str, Any]:
    return _preview(mail, mail.to, mail.cc, mail.attachments)


def as_it_went(copy: Email) -> dict[str, Any]:
    return _preview(copy, copy.headers["to"], copy.headers["cc"], copy.files)


def _preview(
    mail: ParsedEmail | Email, to: list[str], cc: list[str], files: Sequence[Attachment | File]
) -> dict[str, Any]:
    parts = {
        "from": mail.from_address,
        "to": to,
        "cc": cc,
        "subject": mail.subject,
        "text": mail.text,
        "html": mail.html,
        "attachments": [{"name": f.name, "type": f.type, "size": len(f.content)} for f in files],
    }
    return {name: value for name, value in parts.items() if value}
