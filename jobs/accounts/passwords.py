"""Signing in with a password, and choosing one."""

from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from jobs.accounts.members import find_member
from jobs.accounts.tokens import use_link, withdraw_links
from jobs.refusals import Invalid, Unauthenticated
from models.database import transaction
from models.member import Member, new_session_key
from models.token import TokenPurpose

MIN_PASSWORD_LENGTH = 10


def authenticate(email: str, password: str) -> Member:
    member = find_member(email)
    stored = member.password_hash if member and member.active else None
    # An unknown address takes as long as a wrong password, so neither reveals who has an account.
    matches = check_password_hash(stored or _decoy_hash(), password)
    if not (member and stored and matches):
        raise Unauthenticated("wrong_password", "The email address or the password is wrong.")
    return member


def change_password(member: Member, current: str, new: str) -> None:
    if member.password_hash and not check_password_hash(member.password_hash, current):
        raise Invalid("wrong_password", "That is not your current password.", field="current")
    set_password(member, new)


def set_password_by_link(secret: str, password: str) -> Member:
    with transaction():
        member = use_link(secret, TokenPurpose.SET_PASSWORD)
        set_password(member, password)
    return member


def set_password(member: Member, password: str) -> None:
    """Ends the member's sessions, so the caller signs them in again."""
    if len(password) < MIN_PASSWORD_LENGTH:
        message = f"Use at least {MIN_PASSWORD_LENGTH} characters."
        raise Invalid("short_password", message, field="password")
    password_hash = generate_password_hash(password)
    with transaction():
        member.password_hash = password_hash
        member.session_key = new_session_key()
        withdraw_links(member)


@cache
def _decoy_hash() -> str:
    return generate_password_hash(new_session_key())
