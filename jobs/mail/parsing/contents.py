"""Which parts are the message's body, and which are its attachments."""

from dataclasses import dataclass

from jobs.mail.parsing.markup import html_of_text, text_of_html
from jobs.mail.parsing.parts import Part

MAX_NAME = 255  # what file systems allow


@dataclass(frozen=True)
class Attachment:
    name: str  # empty when the sender gave none, as is common for a picture in the body
    type: str
    content: bytes
    content_id: str | None = None  # without angle brackets, as a `cid:` address has it


@dataclass(frozen=True)
class Body:
    plain: str = ""
    html: str = ""

    @property
    def text(self) -> str:
        return self.plain if self.plain.strip() or not self.html else text_of_html(self.html)


def body_of(part: Part) -> Body:
    if not part.children:
        if not _is_body(part):
            return Body()
        return Body(html=part.text()) if part.type == "text/html" else Body(plain=part.text())
    bodies = [body for body in map(body_of, part.children) if body.plain.strip() or body.html]
    if len(bodies) == 1:
        return bodies[0]
    if part.type == "multipart/alternative":  # from the plainest to the richest
        plain = next((body.plain for body in bodies if body.plain.strip()), "")
        return Body(plain, next((body.html for body in reversed(bodies) if body.html), ""))
    # The text goes on after a picture, or a mailing list has added its footer.
    has_html = any(body.html for body in bodies)
    html = "".join(body.html or html_of_text(body.plain) for body in bodies) if has_html else ""
    return Body("\n".join(body.text for body in bodies), html)


def attachments_of(part: Part, *, in_report: bool = False) -> list[Attachment]:
    if part.children:
        in_report = part.type == "multipart/report"
        return [a for child in part.children for a in attachments_of(child, in_report=in_report)]
    name = part.name
    if _is_body(part) or (not name and (in_report or not part.body)):
        return []
    if len(name) > MAX_NAME:
        name = name[: MAX_NAME - 10] + name[-10:]  # keeps the extension
    content_ids = part.headers.message_ids("content-id")
    return [
        Attachment(name, part.type, part.content(), content_ids[0][1:-1] if content_ids else None)
    ]


def _is_body(part: Part) -> bool:
    return (
        part.type in ("text/plain", "text/html")
        and part.headers.keyword("content-disposition") != "attachment"
        and not part.name
    )
