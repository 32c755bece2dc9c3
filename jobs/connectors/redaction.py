"""Masks a connection's secrets in whatever is about to be stored or shown."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from jobs.flow.declaration import Credentials

MASK = "[redacted]"
# A shorter secret occurs by chance inside other words, so it is masked only as a whole word.
DISTINCTIVE_LENGTH = 6


def redact(value: Any, credentials: Credentials | None) -> Any:
    """A copy of a JSON value with the secrets masked, in keys too."""
    if credentials is None:
        return value
    secrets = tuple(filter(None, (*credentials.secrets.values(), *credentials.tokens)))
    if not secrets:
        return value
    return _masked(value, _pattern(secrets, credentials.settings.get("username")))


def _masked(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        return pattern.sub(MASK, value)
    if isinstance(value, Mapping):
        return {_masked(key, pattern): _masked(item, pattern) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, pattern) for item in value]
    if type(value) in (int, Decimal) and pattern.fullmatch(str(Decimal(value))):
        return MASK
    return value


@lru_cache(maxsize=256)  # more connections than one worker has in use; compiling takes milliseconds
def _pattern(secrets: tuple[str, ...], username: str | None) -> re.Pattern[str]:
    forms = set(secrets)
    for secret in secrets:
        # Of "Token abc123", a server may quote the token alone.
        if len(token := secret.rpartition(" ")[2]) >= DISTINCTIVE_LENGTH:
            forms.add(token)
        forms.add(_base64(secret))
        if username is not None:
            forms.add(_base64(f"{username}:{secret}"))
    # Longest first, so that a form which begins like another is masked whole.
    return re.compile("|".join(map(_however_escaped, sorted(forms, key=len, reverse=True))))


def _base64(text: str) -> str:
    return b64encode(text.encode(errors="surrogatepass")).decode().rstrip("=")


def _however_escaped(secret: str) -> str:
    pattern = "".join(map(_spellings, secret))
    return pattern if len(secret) >= DISTINCTIVE_LENGTH else rf"(?<!\w){pattern}(?!\w)"


def _spellings(character: str) -> str:
    """Encoders disagree on which characters to escape, so each may be escaped or not."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    in_url = "".join(f"%{byte:02x}" for byte in character.encode(errors="surrogatepass"))
    escapes = {
        in_url,
        in_url.replace("%", "%25"),  # a URL inside a URL
        json.dumps(character)[1:-1],
        f"\\{character}",
        f"\\u{code:04x}",
        html.escape(character),
        f"&#{code};",
        f"&#{code:03};",
        f"&#x{code:x};",
        "+" if character == " " else character,
        character,
    }
    return f"(?i:{'|'.join(map(re.escape, sorted(escapes, key=len, reverse=True)))})"
