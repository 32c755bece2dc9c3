"""Holds a runaway exchange: one in which each of our answers is followed by another message.

A responder may set no headers, start a new thread and change its address each time, so an exchange
is known by any of several signs. A backlog trips nothing, since none of it follows an answer.
"""

import hashlib
from datetime import timedelta

from sqlalchemy import func, select

from jobs.mail.parsing import base_subject
from models import clock
from models.bulk import bulk_insert
from models.database import db
from models.email import Email
from models.sending import Exchange
from models.tables import exchanges

MAX_ROUNDS = 5
# Machines answer within this. People who do so five times running are rare, and are only delayed.
_PACE = timedelta(minutes=10)
# One busy morning can bring strangers' mail with the same subject, so those signs need more rounds.
_WEAK_ROUNDS = 20

_insert = bulk_insert(exchanges, ["organisation_id", "mailbox_id", "sign", "depth", "created_at"])


def count_answer(email: Email) -> str | None:
    """Notes that `email` is being answered. Says why the answer must be held, if it must."""
    limits = _signs(email)
    just_before = Exchange.created_at.between(email.created_at - _PACE, email.created_at)
    earlier = select(Exchange.sign, func.max(Exchange.depth)).group_by(Exchange.sign)
    earlier = earlier.where(
        Exchange.mailbox_id == email.mailbox_id, Exchange.sign.in_(limits), just_before
    )
    depths = dict.fromkeys(limits, 1) | {
        sign: depth + 1 for sign, depth in db.session.execute(earlier)
    }
    if tripped := [depths[sign] for sign, limit in limits.items() if depths[sign] > limit]:
        return f"This may be a runaway exchange: it went back and forth {max(tripped) - 1} times."
    owner = {
        "organisation_id": email.organisation_id,
        "mailbox_id": email.mailbox_id,
        "created_at": clock.now(),
    }
    _insert(
        db.session.connection(),
        (owner | {"sign": sign, "depth": depth} for sign, depth in depths.items()),
    )
    return None


def _signs(email: Email) -> dict[str, int]:
    """Each with the rounds that it allows."""
    sender, subject = (email.from_address or "").lower(), base_subject(email.subject)
    domain = sender.rpartition("@")[2]
    signs = {
        ("thread", email.thread): MAX_ROUNDS,
        ("sender", sender, subject): MAX_ROUNDS,
        ("words", domain, subject, email.snippet): MAX_ROUNDS,
        ("sender", sender): _WEAK_ROUNDS,
        ("subject", domain, subject): _WEAK_ROUNDS,
        ("words", email.snippet): _WEAK_ROUNDS,
    }
    return {
        hashlib.sha256(repr(sign).encode()).hexdigest()[:24]: rounds
        for sign, rounds in signs.items()
    }
