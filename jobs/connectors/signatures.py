"""How each provider signs its webhooks, and where it names a delivery.

All of them use HMAC-SHA256 over the body's exact bytes.
"""

import hmac
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jobs.refusals import Unauthenticated

# What the libraries of Stripe, Slack and Standard Webhooks all allow.
TOLERANCE_SECONDS = 300

Headers = Mapping[str, str]  # with lower-case keys


@dataclass(frozen=True, slots=True)
class Provider:
    label: str
    # Given the secret, headers, raw body and time. Raises Unauthenticated, and nothing else.
    verify: Callable[[str, Headers, bytes, datetime], None]
    # Given the headers and the parsed body. The id stays the same when a delivery is resent.
    delivery_id: Callable[[Headers, Any], str | None]


def _github(secret: str, headers: Headers, body: bytes, now: datetime) -> None:
    offered = _header(headers, "X-Hub-Signature-256")
    _match("sha256=" + _digest(_bytes(secret), "", body).hex(), [offered])


def _stripe(secret: str, headers: Headers, body: bytes, now: datetime) -> None:
    parts = [part.strip() for part in _header(headers, "Stripe-Signature").split(",")]
    stamp = next((part[2:] for part in parts if part.startswith("t=")), "")
    age = _age(stamp, now)
    _match("v1=" + _digest(_bytes(secret), f"{stamp}.", body).hex(), parts)
    _require_recent(max(age, 0))  # Stripe's own library accepts a timestamp from the future


def _shopify(secret: str, headers: Headers, body: bytes, now: datetime) -> None:
    offered = _header(headers, "X-Shopify-Hmac-Sha256")
    _match(b64encode(_digest(_bytes(secret), "", body)).decode(), [offered])


def _slack(secret: str, headers: Headers, body: bytes, now: datetime) -> None:
    offered = _header(headers, "X-Slack-Signature")
    stamp = _header(headers, "X-Slack-Request-Timestamp")
    age = _age(stamp, now)
    _match("v0=" + _digest(_bytes(secret), f"v0:{stamp}:", body).hex(), [offered])
    _require_recent(age)


def _standard(secret: str, headers: Headers, body: bytes, now: datetime) -> None:
    offered = _header(headers, "webhook-signature").split()
    delivery = _header(headers, "webhook-id")
    stamp = _header(headers, "webhook-timestamp")
    age = _age(stamp, now)
    try:
        key = b64decode(secret.removeprefix("whsec_") + "==")  # its padding is optional
    except ValueError:
        raise _refusal("The connection's secret is not whsec_ followed by base64.") from None
    _match("v1," + b64encode(_digest(key, f"{delivery}.{stamp}.", body)).decode(), offered)
    _require_recent(age)


def _header(headers: Headers, name: str) -> str:
    if value := headers.get(name.lower(), "").strip():
        return value
    raise _refusal(f"The {name} header is missing.")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _digest(key: bytes, prefix: str, body: bytes) -> bytes:
    if not key:
        raise _refusal("The connection's secret is empty, so anyone could sign with it.")
    return hmac.digest(key, _bytes(prefix) + body, "sha256")


def _match(expected: str, offered: Iterable[str]) -> None:
    if not any(hmac.compare_digest(_bytes(expected), _bytes(one)) for one in offered):
        raise _refusal(
            "The signature does not match: the sender uses another secret, "
            "or the body was changed on the way."
        )


def _age(stamp: str, now: datetime) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", stamp):
        raise _refusal("The signature's timestamp is missing, or is not in Unix seconds.")
    return int(now.timestamp()) - int(stamp)


def _require_recent(age: int) -> None:
    if abs(age) > TOLERANCE_SECONDS:
        side = "behind" if age > 0 else "ahead of"
        raise _refusal(
            f"The signature's timestamp is stale: {abs(age):,} seconds {side} this server's "
            f"clock, where {TOLERANCE_SECONDS} are allowed."
        )


def _refusal(message: str) -> Unauthenticated:
    return Unauthenticated("bad_signature", message)


def _id_in_header(name: str) -> Callable[[Headers, Any], str | None]:
    return lambda headers, body: headers.get(name) or None


def _id_in_body(key: str) -> Callable[[Headers, Any], str | None]:
    def read(headers: Headers, body: Any) -> str | None:
        value = body.get(key) if isinstance(body, dict) else None
        return value if value and isinstance(value, str) else None

    return read


PROVIDERS: dict[str, Provider] = {
    "github": Provider("GitHub", _github, _id_in_header("x-github-delivery")),
    "stripe": Provider("Stripe", _stripe, _id_in_body("id")),
    "shopify": Provider("Shopify", _shopify, _id_in_header("x-shopify-webhook-id")),
    "slack": Provider("Slack", _slack, _id_in_body("event_id")),
    "standard": Provider("Standard Webhooks", _standard, _id_in_header("webhook-id")),
}
