"""API tokens and one-time links. Each is shown once, and only its digest is stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import bindparam, delete, or_, select, update

from jobs.refusals import NotFound
from models import clock
from models.database import db, transaction
from models.member import Member
from models.settings import settings
from models.token import Token, TokenPurpose

# Long enough for an invitation to sit through a weekend.
LINK_LIFETIME = timedelta(days=3)
# Noting every use would turn each API read into a write.
_LAST_USE_PRECISION = timedelta(minutes=10)

_LINK_PATHS = {TokenPurpose.SIGN_IN: "welcome", TokenPurpose.SET_PASSWORD: "set-password"}

_LIVE_TOKEN = select(Token).where(
    Token.digest == bindparam("digest"),
    Token.purpose == bindparam("purpose"),
    or_(Token.expires_at.is_(None), Token.expires_at > bindparam("now")),
)


def add_api_token(member: Member, name: str = "") -> str:
    return _issue(member, TokenPurpose.API, name=name.strip()[:100])


def api_tokens(member: Member) -> Sequence[Token]:
    query = select(Token).filter_by(member_id=member.id, purpose=TokenPurpose.API)
    return db.session.scalars(query.order_by(Token.id.desc())).all()


def revoke_api_token(member: Member, token_id: int) -> None:
    with transaction() as connection:
        if not connection.execute(
            delete(Token).filter_by(id=token_id, member_id=member.id)
        ).rowcount:
            raise NotFound("not_found", "You have no such token.")


def member_with_api_token(secret: str) -> Member | None:
    token = find_token(secret, TokenPurpose.API)
    if token is None:
        return None
    if not token.last_used_at or clock.now() - token.last_used_at > _LAST_USE_PRECISION:
        member = token.member
        with transaction() as connection:
            connection.execute(
                update(Token).filter_by(id=token.id).values(last_used_at=clock.now())
            )
        return member
    return token.member


def one_time_link(member: Member, purpose: TokenPurpose) -> str:
    """Replaces the member's earlier links."""
    with transaction():
        withdraw_links(member)
        secret = _issue(member, purpose, lifetime=LINK_LIFETIME)
    return f"{settings().public_url}/{_LINK_PATHS[purpose]}/{secret}"


def withdraw_links(member: Member) -> None:
    with transaction() as connection:
        links = Token.purpose != TokenPurpose.API
        connection.execute(delete(Token).where(Token.member_id == member.id, links))


def use_link(secret: str, purpose: TokenPurpose) -> Member:
    with transaction() as connection:
        token = find_link(secret, purpose)
        # Of two visitors at once, only one deletes the row.
        if not connection.execute(delete(Token).filter_by(id=token.id)).rowcount:
            raise _link_expired()
        return token.member


def find_link(secret: str, purpose: TokenPurpose) -> Token:
    """Leaves the link unused."""
    if token := find_token(secret, purpose):
        return token
    raise _link_expired()


def find_token(secret: str, purpose: TokenPurpose) -> Token | None:
    parameters = {"digest": _digest(secret), "purpose": purpose, "now": clock.now()}
    token = db.session.scalar(_LIVE_TOKEN, parameters)
    return token if token and token.member.active else None


def _issue(
    member: Member, purpose: TokenPurpose, *, name: str = "", lifetime: timedelta | None = None
) -> str:
    secret = f"rw_{secrets.token_urlsafe(32)}"
    with transaction():
        db.session.add(
            Token(
                organisation_id=member.organisation_id,
                member_id=member.id,
                purpose=purpose,
                name=name,
                digest=_digest(secret),
                expires_at=clock.now() + lifetime if lifetime else None,
            )
        )
    return secret


def _link_expired() -> NotFound:
    return NotFound("link_expired", "This link has expired or has already been used.")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
