"""OAuth for mailboxes: the consent page, and trading a code or a refresh token for access."""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import urlencode

from jobs.connectors.http.client import send
from jobs.connectors.http.messages import Request
from jobs.connectors.http.statuses import QUOTED_CHARACTERS, raise_for_status
from jobs.connectors.http.urls import read_url
from jobs.connectors.mailbox_type import OAuthClient
from jobs.connectors.redaction import redact
from jobs.flow.declaration import Credentials
from jobs.flow.failures import PermanentError, QuotaError, TemporaryError

# Providers answer within a second or two, and whatever needs the token is waiting.
TIMEOUT = timedelta(seconds=20)
# What Google and Microsoft give, taken for a provider that does not say.
USUAL_LIFETIME = timedelta(hours=1)

_MICROSOFT_SCOPE = (
    "https://outlook.office.com/IMAP.AccessAsUser.All "
    "https://outlook.office.com/SMTP.Send offline_access"
)
_PASSING_ERRORS = ("temporarily_unavailable", "server_error")


@dataclass(frozen=True, slots=True)
class Tokens:
    """`refresh_token` is None when the one in use stays good."""

    access_token: str = field(repr=False)
    refresh_token: str | None = field(repr=False)
    lifetime: timedelta


class _Provider(NamedTuple):
    authorize_url: str
    token_url: str
    consent_fields: Mapping[str, str]


def consent_url(
    client: OAuthClient, address: str, redirect_uri: str, state: str, verifier: str
) -> str:
    provider = _provider(client)
    fields = {
        "response_type": "code",
        "client_id": client.client_id,
        "redirect_uri": redirect_uri,
        "state": state,
        "login_hint": address,
        "code_challenge": urlsafe_b64encode(sha256(verifier.encode()).digest()).rstrip(b"="),
        "code_challenge_method": "S256",
        **provider.consent_fields,
    }
    joint = "&" if "?" in provider.authorize_url else "?"
    return provider.authorize_url + joint + urlencode(fields)


def exchange_code(client: OAuthClient, code: str, redirect_uri: str, verifier: str) -> Tokens:
    grant = {"grant_type": "authorization_code", "redirect_uri": redirect_uri}
    return _ask(client, grant, {"code": code, "code_verifier": verifier})


def refresh(client: OAuthClient, refresh_token: str) -> Tokens:
    return _ask(client, {"grant_type": "refresh_token"}, {"refresh_token": refresh_token})


def _provider(client: OAuthClient) -> _Provider:
    if client.provider == "google":
        return _Provider(
            "https://accounts.google.com/o/oauth2/v2/auth",
            "https://oauth2.googleapis.com/token",
            # Without the prompt, Google gives a refresh token only at the very first consent.
            {"scope": "https://mail.google.com/", "access_type": "offline", "prompt": "consent"},
        )
    if client.provider == "microsoft":
        base = f"https://login.microsoftonline.com/{client.tenant or 'common'}/oauth2/v2.0"
        # A shared mailbox is connected by one of its members, who must get to pick their account.
        fields = {"scope": _MICROSOFT_SCOPE, "prompt": "select_account"}
        return _Provider(f"{base}/authorize", f"{base}/token", fields)
    assert client.authorize_url and client.token_url
    fields = {"scope": client.scope} if client.scope else {}
    return _Provider(client.authorize_url, client.token_url, fields)


def _ask(client: OAuthClient, grant: Mapping[str, str], proof: Mapping[str, str]) -> Tokens:
    secrets = {**proof, "client_secret": client.client_secret.get_secret_value()}
    fields = {**grant, **secrets, "client_id": client.client_id}
    if client.provider == "microsoft":
        fields["scope"] = _MICROSOFT_SCOPE
    request = Request(
        "POST",
        read_url(_provider(client).token_url),
        {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"},
        urlencode(fields).encode(),
        repeatable=False,  # a code, and often a refresh token, is good only once
    )
    response = send(request, TIMEOUT)
    answer = value if isinstance(value := response.value(), dict) else {}
    masked = Credentials("", "mailbox", {}, secrets)
    if answer.get("error") and response.status < 429:
        raise _refusal(request.url.netloc, redact(answer, masked))
    try:
        raise_for_status(request, response, masked)
    except QuotaError as error:
        raise TemporaryError(error.code, error.message, hint="It should pass shortly.") from None
    return _tokens(request.url.netloc, answer)


def _tokens(host: str | None, answer: Mapping[str, Any]) -> Tokens:
    access, renewal = answer.get("access_token"), answer.get("refresh_token")
    if not access or not isinstance(access, str):
        message = f"{host} answered without an access token."  # unquoted: it may hold other tokens
        raise TemporaryError("bad_response", message, hint="Check the token URL.")
    try:
        lifetime = timedelta(seconds=float(answer["expires_in"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        lifetime = USUAL_LIFETIME
    return Tokens(access, renewal if renewal and isinstance(renewal, str) else None, lifetime)


def _refusal(host: str | None, answer: Mapping[str, Any]) -> PermanentError | TemporaryError:
    said = " ".join(f"{answer['error']} {answer.get('error_description', '')}".split())
    message = f"{host} gave no access to the mailbox: {said[:QUOTED_CHARACTERS]}"
    if answer["error"] in _PASSING_ERRORS:
        return TemporaryError("oauth_unavailable", message, hint="It should pass shortly.")
    if answer["error"] == "invalid_grant":
        hint = "The consent has expired or was withdrawn. Give it again."
        return PermanentError("invalid_grant", message, hint=hint)
    hint = "Check the client ID and secret, and that the secret has not expired."
    return PermanentError("oauth_refused", message, hint=hint)
