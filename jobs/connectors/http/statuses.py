"""Which answers are failures, and of which class."""

import re
from datetime import UTC, datetime, timedelta
from http.client import responses

from werkzeug.http import parse_date

from jobs.connectors.http.messages import Request, Response
from jobs.connectors.http.urls import shown
from jobs.connectors.redaction import redact
from jobs.flow.declaration import Credentials
from jobs.flow.failures import PermanentError, QuotaError, RefusedError, TemporaryError

# Enough for an API's explanation, and short enough for a row in a list.
QUOTED_CHARACTERS = 300
# Beyond any wait that is honoured, and keeps an absurd figure from overflowing a date.
LONGEST_DELAY = timedelta(days=365)

_HINTS = {
    401: "Check the connection: its secret may be wrong or expired.",
    403: "Check that the connection's account is allowed to do this.",
    404: "Check the URL, and that what it names still exists.",
    405: "Check the method.",
    408: "The service gave up waiting for the request. It may pass on another attempt.",
    409: "The request clashed with another. It may pass on another attempt.",
    413: "Send less at a time.",
    415: "Check whether the service expects json, form or another Content-Type.",
}
_REQUEST_HINT = "Compare the request with what the service's documentation asks for."
_SERVICE_HINT = "The fault is on the service's side. Retry once it has recovered."


def raise_for_status(
    request: Request, response: Response, connection: Credentials | None, *, trusts_503: bool = True
) -> None:
    """`trusts_503` is whether one that has Retry-After proves that nothing was done."""
    status = response.status
    if status < 300 or status == 304:  # "not modified" answers a conditional request
        return
    code = f"http_{status}"
    message = describe(response, connection)
    hint = _HINTS.get(status, _SERVICE_HINT if status >= 500 else _REQUEST_HINT)
    # Once a write has been redirected to its result, no answer proves that it had no effect.
    untouched = response.request.method == request.method
    retry_after = response.headers.get("retry-after")
    if untouched and (status == 429 or (status == 503 and trusts_503 and retry_after is not None)):
        raise QuotaError(message, read_retry_after(retry_after or "", datetime.now(UTC)))
    if status in (408, 409, 429) or status >= 500:
        raise TemporaryError(code, message, hint=hint)
    failure = RefusedError if untouched and status >= 400 else PermanentError
    raise failure(code, message, hint=hint)


def read_retry_after(value: str, now: datetime) -> timedelta | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value.strip()):
        return timedelta(seconds=min(float(value), LONGEST_DELAY.total_seconds()))
    try:
        moment = parse_date(value)
    except OverflowError:
        return None
    return min(max(moment - now, timedelta(0)), LONGEST_DELAY) if moment else None


def describe(response: Response, connection: Credentials | None) -> str:
    request = response.request
    status = f"{response.status} {responses.get(response.status, '')}".strip()
    opening = redact(f"{request.method} {shown(request.url)} answered {status}", connection)
    # Masked before it is cut: half of a secret could no longer be recognised.
    words = redact(response.text(), connection).split(maxsplit=QUOTED_CHARACTERS)
    said = " ".join(words)
    if len(said) > QUOTED_CHARACTERS:
        said = said[:QUOTED_CHARACTERS] + "…"
    return f"{opening}: {said}" if said else f"{opening}."
