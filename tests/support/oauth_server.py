"""A loopback OAuth provider. The test IMAP and SMTP servers accept the tokens that it issues."""

import json
from base64 import urlsafe_b64encode
from hashlib import sha256
from secrets import token_urlsafe
from threading import Lock
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.remote import Remote, Reply

live_tokens = set()  # of every provider in this process, so that the mail servers need no wiring


class OAuthServer(Remote):
    client_id = "runwell-tests"
    client_secret = "the-client-secret"

    def __init__(self, lifetime=3600):
        super().__init__()
        self.lifetime = lifetime  # seconds, as announced; only `expire` ends a token
        self.user = None  # who consents, for an ID token
        self.refreshes = 0  # refused ones too
        self._codes = {}
        self._refresh_tokens = set()
        self._access_tokens = set()
        self._granting = Lock()
        self.answer("/authorize", self._authorize)
        self.answer("/token", self._token)

    def __exit__(self, *error):
        self.expire()
        super().__exit__(*error)

    def settings(self, *, consented=True):
        """For a connection's `oauth`."""
        return {
            "provider": "custom",
            "client_id": self.client_id,
            "client_secret": self.client_secret,
            "authorize_url": f"{self.url}/authorize",
            "token_url": f"{self.url}/token",
            "scope": "mail",
        } | ({"refresh_token": self.refresh_token()} if consented else {})

    def as_microsoft(self, monkeypatch):
        """Likewise, with this server in the place of Microsoft's."""
        monkeypatch.setattr("jobs.connectors.oauth.MICROSOFT", self.url)
        self.answer("/acme/oauth2/v2.0/token", self._token)
        client = {"client_id": self.client_id, "client_secret": self.client_secret}
        return {"provider": "microsoft", "tenant": "acme", **client}

    def consent(self, url):
        """Agrees on the consent page at `url`, and returns where the browser is sent next."""
        return self._agree(dict(parse_qsl(urlsplit(url).query)))

    def access_token(self):
        token = token_urlsafe()
        self._access_tokens.add(token)
        live_tokens.add(token)
        return token

    def refresh_token(self):
        token = token_urlsafe()
        self._refresh_tokens.add(token)
        return token

    def expire(self):
        """Ends every access token."""
        live_tokens.difference_update(self._access_tokens)

    def revoke(self):
        """Withdraws the consent."""
        self.expire()
        self._refresh_tokens.clear()

    def _authorize(self, request):
        return Reply(302, headers={"Location": self._agree(request.query)})

    def _agree(self, asked):
        assert (asked["client_id"], asked["code_challenge_method"]) == (self.client_id, "S256")
        code = token_urlsafe()
        self._codes[code] = asked["redirect_uri"], asked["code_challenge"]
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if (form["client_id"], form["client_secret"]) != (self.client_id, self.client_secret):
            return Reply(401, json={"error": "invalid_client"})
        with self._granting:
            if not self._spend(form):
                return Reply(400, json={"error": "invalid_grant", "error_description": "Used up."})
            tokens = {"access_token": self.access_token(), "refresh_token": self.refresh_token()}
        if self.user and "openid" in form.get("scope", "").split():
            claims = urlsafe_b64encode(json.dumps({"preferred_username": self.user}).encode())
            tokens["id_token"] = f"header.{claims.decode().rstrip('=')}.signature"
        return Reply(json={**tokens, "token_type": "Bearer", "expires_in": self.lifetime})

    def _spend(self, form):
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            known = form["refresh_token"] in self._refresh_tokens
            self._refresh_tokens.discard(form["refresh_token"])
            return known
        digest = sha256(form["code_verifier"].encode()).digest()
        challenge = urlsafe_b64encode(digest).decode().rstrip("=")
        return self._codes.pop(form["code"], None) == (form["redirect_uri"], challenge)
