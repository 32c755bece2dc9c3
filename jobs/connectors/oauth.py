"""OAuth for mailboxes: the consent page, and trading a code or a refresh token for access."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from datetime import timedelta
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import urlencode

from jobs.connectors.mailbox_type import OAuthClient
from jobs.connectors.token_endpoint import TIMEOUT, Tokens, ask_for_token
from jobs.flow.declaration import Credentials
from jobs.flow.failures import QuotaError, TemporaryError

GOOGLE_TOKEN_URL = "https://oauth2.googleapis.com/token"
MICROSOFT = "https://login.microsoftonline.com"
_MICROSOFT_SCOPE = (
    "https://outlook.office.com/IMAP.AccessAsUser.All "
    "https://outlook.office.com/SMTP.Send offline_access"
)
# Consent also asks who is giving it. A refresh must not, as an earlier consent may lack the right.
_MICROSOFT_CONSENT_SCOPE = f"{_MICROSOFT_SCOPE} openid profile"
_HINTS = {
    "invalid_grant": "The consent has expired or was withdrawn. Give it again.",
    "": "Check the client ID and secret, and that the secret has not expired.",
}
_GOOGLE_HINTS = _HINTS | {
    "invalid_grant": f"{_HINTS['invalid_grant']} While the app's status is Testing, Google ends "
    "it after 7 days: publish the app, or make it Internal."
}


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


def refresh(client: OAuthClient, refresh_token: str, timeout: timedelta = TIMEOUT) -> Tokens:
    return _ask(client, {"grant_type": "refresh_token"}, {"refresh_token": refresh_token}, timeout)


def consenting_user(client: OAuthClient, tokens: Tokens) -> str | None:
    """Microsoft's SMTP wants this name, even to send from a shared mailbox.

    The ID token came straight from the provider over TLS, so its signature needs no check.
    """
    if client.provider != "microsoft" or not tokens.id_token:
        return None
    try:
        name = json.loads(urlsafe_b64decode(tokens.id_token.split(".")[1] + "=="))[
            "preferred_username"
        ]
    except (ValueError, LookupError, TypeError):
        return None
    return name if isinstance(name, str) and name.isprintable() else None


def _provider(client: OAuthClient) -> _Provider:
    if client.provider == "google":
        return _Provider(
            "https://accounts.google.com/o/oauth2/v2/auth",
            GOOGLE_TOKEN_URL,
            # Without the prompt, Google gives a refresh token only at the very first consent.
            {"scope": "https://mail.google.com/", "access_type": "offline", "prompt": "consent"},
        )
    if client.provider == "microsoft":
        base = f"{MICROSOFT}/{client.tenant or 'common'}/oauth2/v2.0"
        # A shared mailbox is connected by one of its members, who must get to pick their account.
        fields = {"scope": _MICROSOFT_CONSENT_SCOPE, "prompt": "select_account"}
        return _Provider(f"{base}/authorize", f"{base}/token", fields)
    assert client.authorize_url and client.token_url
    fields = {"scope": client.scope} if client.scope else {}
    return _Provider(client.authorize_url, client.token_url, fields)


def _ask(
    client: OAuthClient,
    grant: Mapping[str, str],
    proof: Mapping[str, str],
    timeout: timedelta = TIMEOUT,
) -> Tokens:
    secrets = {**proof, "client_secret": client.client_secret.get_secret_value()}
    fields = {**grant, **secrets, "client_id": client.client_id}
    if client.provider == "microsoft":
        fields["scope"] = _MICROSOFT_CONSENT_SCOPE if "code" in proof else _MICROSOFT_SCOPE
    hints = _GOOGLE_HINTS if client.provider == "google" else _HINTS
    masked = Credentials("", "mailbox", {}, secrets)
    try:
        return ask_for_token(_provider(client).token_url, fields, masked, hints, timeout=timeout)
    except QuotaError as error:
        raise TemporaryError(error.code, error.message, hint="It should pass shortly.") from None
