"""An email as expressions read it."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import func, select

from models.database import db
from models.settings import settings
from models.tables import emails, files, mailboxes

# Of the text and of the HTML. It is copied into the event, and no person writes this much.
LONGEST_BODY = 1_000_000


def email_views(email_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    attachments = defaultdict[int, list[dict[str, Any]]](list)
    size = func.length(files.c.content).label("size")
    described = select(*files.c["email_id", "id", "name", "type", "wrapper"], size)
    for file in db.session.execute(
        described.where(files.c.email_id.in_(email_ids)).order_by(files.c.id)
    ):
        listed = attachments[file.email_id]
        inside = None if file.wrapper is None else listed[file.wrapper]["name"]
        own = {"id": file.id, "name": file.name, "type": file.type, "size": file.size}
        listed.append(own | {"inside": inside})
    found = select(emails, mailboxes.c.slug).join(mailboxes).where(emails.c.id.in_(email_ids))
    return {
        email.id: {
            "id": email.id,
            "mailbox": email.slug,
            "subject": email.subject,
            "from": email.from_address,
            "from_name": email.from_name,
            "reply_to": next(iter(email.headers["reply_to"]), email.from_address),
            "to": email.headers["to"],
            "cc": email.headers["cc"],
            "date": (email.sent_at or email.created_at).isoformat(),
            "text": email.text[:LONGEST_BODY],
            "html": email.html and email.html[:LONGEST_BODY],
            "automatic": email.automatic is not None,
            "attachments": attachments[email.id],
            "url": f"{settings().public_url}/mail/emails/{email.id}",
        }
        for email in db.session.execute(found)
    }
