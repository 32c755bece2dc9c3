"""Automatic mail is never answered, and our own mail is never passed on."""

from dataclasses import replace

from jobs.mail.outgoing import Letter
from models.email import Email

OUR_OWN = "our own mail"


def answers_to(email: Email) -> set[str]:
    return {address.lower() for address in [email.from_address or "", *email.headers["reply_to"]]}


def writes_back(letter: Letter, email: Email) -> bool:
    return letter.answers or bool(answers_to(email) & {each.lower() for each in letter.addresses})


def guarded(letter: Letter, email: Email) -> Letter:
    """The letter that `email` set off, less the recipients whom it must not reach."""
    if email.outgoing or email.automatic == OUR_OWN or (email.automatic and letter.answers):
        return replace(letter, to=[], cc=[])
    machines = answers_to(email) if email.automatic else set()
    to, cc = (
        [each for each in people if each.address.lower() not in machines]
        for people in (letter.to, letter.cc)
    )
    return replace(letter, to=to, cc=cc)
