from typing import Self

from pydantic import Field, model_validator

from jobs.flow.declaration import Context, EffectClass, NodeType
from jobs.flow.expressions import as_text
from jobs.flow.fields import Text
from jobs.flow.outcomes import Done, Effect
from jobs.mail.connecting import open_account
from jobs.mail.mailboxes import account_of
from jobs.nodes.email_message import AboutEmail, email_of
from models.database import db
from models.role import Permission


class FileSettings(AboutEmail):
    move: Text | None = Field(
        None, min_length=1, max_length=255, description="A folder, made if it is missing."
    )
    flag: bool | None = Field(None, description="Sets or clears its flag.")
    read: bool | None = Field(None, description="Marks it read or unread.")

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not self.model_fields_set - {"email"}:
            raise ValueError("Say what to do: 'move', 'flag' or 'read'.")
        return self


def file(settings: FileSettings, context: Context) -> Done:
    email = email_of(settings, context)
    account, place, message_id = (
        account_of(email.mailbox),
        (email.uidvalidity, email.uid),
        email.message_id,
    )
    db.session.rollback()  # no connection is held during the call
    uid = None
    if account.settings.imap:
        with open_account(account, writable=True, timeout=context.timeout.total_seconds()) as inbox:
            uid = (
                place[1]
                if place[0] == inbox.uidvalidity
                else inbox.find(message_id)
                if message_id
                else None
            )
            if uid and uid not in [each.uid for each in inbox.after(uid - 1, 1)]:
                uid = None  # it has been moved or deleted
            if uid:
                inbox.file(uid, read=settings.read, flagged=settings.flag, move_to=settings.move)
    if not uid:
        summary = context.say(
            en="It is not in the server's folder, so nothing was filed.",
            fr="Il n’est pas dans le dossier du serveur : rien n’a été classé.",
        )
        return Done("out", {"filed": False, "summary": summary})
    return _filed(settings, context)


def simulate(settings: FileSettings, context: Context) -> Done:
    email_of(settings, context)
    return _filed(settings, context)


def _filed(settings: FileSettings, context: Context) -> Done:
    changes = ", ".join(
        f"{key}: {as_text(value)}"
        for key, value in settings
        if key != "email" and value is not None
    )
    summary = context.say(en=f"Filed the email ({changes}).", fr=f"E-mail classé ({changes}).")
    return Done(
        "out",
        {"filed": True, "summary": summary},
        [Effect("filing", f"Filed the email ({changes})")],
    )


node = NodeType(
    name="email.file",
    label="File email",
    description="Moves, flags or marks an email on its IMAP server.",
    icon="folder",
    settings=FileSettings,
    run=file,
    safeguard="Setting a flag twice changes nothing, and an email that has been moved is left "
    "alone.",
    simulate=simulate,
    effect=EffectClass.IDEMPOTENT,
    permission=Permission.SEND_MAIL,
    outputs={"filed": "False when the email is not on the server, as in a sandbox."},
    gist=lambda written: as_text(written.get("move")),
)
