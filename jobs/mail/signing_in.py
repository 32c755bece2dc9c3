"""How a mailbox signs in: with a password, or with the tokens that a consent gave it."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import select

from jobs.accounts.audit import audit
from jobs.accounts.permissions import require
from jobs.accounts.sealing import seal, unseal
from jobs.connectors import oauth
from jobs.connectors.mailbox_type import Login, Server
from jobs.connectors.renewal import shared_token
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

# Long enough to outlast another thread that died while it was refreshing, and then to refresh.
_PATIENCE = timedelta(minutes=1)


def login_for(account: Account, server: Server, refused: str | None = None) -> Login | None:
    """None for a server that asks for none. It leaves no transaction open."""
    username = server.username or account.settings.address
    if server.password:
        return Login(username, password=server.password.get_secret_value())
    if not account.settings.oauth:
        return None
    token = _access_token(account, refused)
    if server is account.settings.smtp and username == account.settings.address:
        username = _kept(account).get("user") or username
    return Login(username, token=token)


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
            _keep(mailbox, tokens, {"user": oauth.consenting_user(account.settings.oauth, tokens)})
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
    kept, renew = partial(_kept_access, account), partial(_refresh, account)
    return shared_token(("mailbox token", account.id), kept, renew, refused, _PATIENCE)


def _kept_access(account: Account) -> str | None:
    kept = _kept(account)
    return kept["access"] if kept and datetime.fromisoformat(kept["until"]) > clock.now() else None


def _kept(account: Account) -> dict[str, Any]:
    unchanged = select(Mailbox.encrypted_tokens).filter_by(id=account.id, revision=account.revision)
    stored = db.session.execute(unchanged).first()
    db.session.rollback()
    if stored is None:
        raise TemporaryError("mailbox_changed", "The mailbox was changed meanwhile.")
    return loads(unseal(stored.encrypted_tokens)) if stored.encrypted_tokens else {}


def _refresh(account: Account, timeout: timedelta) -> str:
    client = account.settings.oauth
    assert client
    given = client.refresh_token and client.refresh_token.get_secret_value()
    kept = _kept(account)
    if not (refresh_token := kept.get("refresh") or given):
        message = "Nobody has signed in to this mailbox yet."
        raise PermanentError("no_consent", message, hint="Press Sign in on its page.")
    tokens = oauth.refresh(client, refresh_token, timeout)
    with transaction():
        if (mailbox := lock_mailbox(account.id)) and mailbox.revision == account.revision:
            _keep(mailbox, tokens, kept | {"refresh": refresh_token})
    return tokens.access_token


def _keep(mailbox: Mailbox, tokens: Tokens, earlier: dict[str, Any]) -> None:
    until = tokens.good_until()
    refresh_token = tokens.refresh_token or earlier.get("refresh")
    kept = earlier | {"access": tokens.access_token, "refresh": refresh_token, "until": until}
    mailbox.encrypted_tokens = seal(dumps(kept).encode())
