"""How a mailbox signs in. An OAuth token is refreshed once, however many threads need it."""

import time
from datetime import datetime, timedelta
from typing import Any

from jobs.accounts.audit import audit
from jobs.accounts.permissions import require
from jobs.accounts.sealing import seal, unseal
from jobs.connectors import oauth
from jobs.connectors.mailbox_type import Login, Server
from jobs.connectors.token_endpoint import Tokens
from jobs.flow.failures import PermanentError, StepError, TemporaryError
from jobs.mail.mailboxes import Account, account_of, lock_mailbox, mailbox_named, try_again_now
from jobs.refusals import Conflict
from models import clock
from models.audit import Act
from models.database import db, transaction
from models.mailbox import Mailbox
from models.member import Member
from models.role import Permission
from models.settings import settings
from models.values import dumps, loads

# Longer than the call to the provider may take, after which another thread tries.
_REFRESH_LEASE = timedelta(seconds=45)
_POLL_SECONDS = 0.1


def login_for(account: Account, server: Server, refused: str | None = None) -> Login | None:
    """None for a server that asks for none. It leaves no transaction open."""
    username = server.username or account.settings.address
    if server.password:
        return Login(username, password=server.password.get_secret_value())
    return (
        Login(username, token=_access_token(account, refused)) if account.settings.oauth else None
    )


def consent_address(member: Member, slug: str, state: str, verifier: str) -> str:
    """Where to send the member. The caller keeps `state` and `verifier` in their session."""
    account = _oauth_account(member, slug)
    assert account.settings.oauth
    return oauth.consent_url(
        account.settings.oauth, account.settings.address, redirect_address(), state, verifier
    )


def finish_consent(member: Member, slug: str, code: str, verifier: str) -> None:
    account = _oauth_account(member, slug)
    assert account.settings.oauth
    db.session.rollback()
    try:
        tokens = oauth.exchange_code(account.settings.oauth, code, redirect_address(), verifier)
    except StepError as error:
        raise Conflict(error.code, error.message) from None
    with transaction():
        if (mailbox := lock_mailbox(account.id)) and mailbox.revision == account.revision:
            _keep(mailbox, tokens, None)
            try_again_now(mailbox)
            audit(member, Act.CONNECTION_SAVED, slug, "Signed in with OAuth")


def redirect_address() -> str:
    return f"{settings().public_url}/mailboxes/consent"


def _oauth_account(member: Member, slug: str) -> Account:
    require(member, Permission.MANAGE_CONNECTIONS)
    account = account_of(mailbox_named(member.organisation_id, slug))
    if account.settings.oauth is None:
        raise Conflict("no_oauth", f"'{slug}' signs in with a password, so it needs no consent.")
    return account


def _access_token(account: Account, refused: str | None) -> str:
    client = account.settings.oauth
    assert client
    while True:
        with transaction():
            mailbox = lock_mailbox(account.id)
            if mailbox is None or mailbox.revision != account.revision:
                raise TemporaryError("mailbox_changed", "The mailbox was changed meanwhile.")
            kept: dict[str, Any] = (
                loads(unseal(mailbox.encrypted_tokens)) if mailbox.encrypted_tokens else {}
            )
            if (
                kept
                and kept["access"] != refused
                and datetime.fromisoformat(kept["until"]) > clock.now()
            ):
                return str(kept["access"])
            given = client.refresh_token and client.refresh_token.get_secret_value()
            if not (refresh_token := kept.get("refresh") or given):
                raise PermanentError(
                    "no_consent",
                    "Nobody has signed in to this mailbox yet.",
                    hint="Press Sign in on its page.",
                )
            if is_our_turn := not (
                mailbox.refreshing_until and mailbox.refreshing_until > clock.now()
            ):
                mailbox.refreshing_until = clock.now() + _REFRESH_LEASE
        if is_our_turn:
            return _refresh(account, refresh_token)
        time.sleep(_POLL_SECONDS)


def _refresh(account: Account, refresh_token: str) -> str:
    assert account.settings.oauth
    tokens = None
    try:
        tokens = oauth.refresh(account.settings.oauth, refresh_token)
        return tokens.access_token
    finally:
        with transaction():
            if mailbox := lock_mailbox(account.id):
                mailbox.refreshing_until = None
                if tokens and mailbox.revision == account.revision:
                    _keep(mailbox, tokens, refresh_token)


def _keep(mailbox: Mailbox, tokens: Tokens, earlier_refresh_token: str | None) -> None:
    until = tokens.good_until()
    refresh_token = tokens.refresh_token or earlier_refresh_token
    kept = {"access": tokens.access_token, "refresh": refresh_token, "until": until}
    mailbox.encrypted_tokens = seal(dumps(kept).encode())
