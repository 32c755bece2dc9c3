"""Follows a listing from page to page, by its Link header or by a cursor in its body."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Self
from urllib.parse import unquote_plus, urljoin

from pydantic import Field, model_validator

from jobs.connectors.http.messages import Request, Response
from jobs.connectors.http.urls import origin_of, read_url, shown, with_query
from jobs.connectors.more_pages import sign_of_more
from jobs.connectors.rates import hold_back
from jobs.flow.backoff import quota_delay
from jobs.flow.declaration import Credentials
from jobs.flow.expressions import as_text
from jobs.flow.failures import NotYet, Outage, PermanentError, QuotaError, TemporaryError
from jobs.flow.fields import Settings, Text
from models.settings import MAX_BODY_BYTES
from models.values import dumps, loads

_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATIONS = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([\w.-]+))', re.I)
_LESS = "Ask for less, with a filter."


class Paging(Settings):
    items: Text = Field(
        "", description="Where a page has its list, such as `data`. By default, it is the list."
    )
    cursor: Text | None = Field(
        None,
        description="Where a page has the next one's cursor or URL, such as `meta.next`. "
        "By default, the Link header is followed.",
    )
    parameter: Text | None = Field(
        None, description="The name that the cursor is sent under, unless it is a URL."
    )
    max_pages: int = Field(100, ge=1, le=10_000, description="With more than this, the step fails.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.parameter and not self.cursor:
            raise ValueError("'parameter' needs 'cursor', which says where its value is found.")
        return self


@dataclass(frozen=True, slots=True)
class Listing:
    items: list[Any]
    pages: int
    last: Response


def read_pages(
    first: Request,
    paging: Paging,
    call: Callable[[Request], Response],
    timeout: timedelta,
    connection: Credentials | None,
) -> Listing:
    """All of the items, or an error: never a part of them. `call` raises for a bad status."""
    deadline = time.monotonic() + timeout.total_seconds()
    items: list[Any] = []
    request, size, asked = first, 0, set()
    for number in range(1, paging.max_pages + 1):
        asked.add((request.url, request.body))
        response = call(first) if number == 1 else _patiently(call, request, deadline, connection)
        if (size := size + len(response.content)) > MAX_BODY_BYTES:
            message = f"The pages come to more than {MAX_BODY_BYTES // 2**20} MB."
            raise PermanentError("response_too_large", message, hint=_LESS)
        body = response.value()
        items += _items_in(body, paging.items, number) if response.status != 204 else []
        if (following := _following(first, response, body, paging)) is None:
            if number == 1 and items:  # a later page has shown that the cursor is right
                _require_no_more(response, body, paging)
            return Listing(items, number, response)
        if (following.url, following.body) in asked:
            message = f"Page {number} leads back to a page that has been read."
            raise PermanentError("endless_paging", message, hint="Check 'cursor' and 'parameter'.")
        request = _with_own_key(following, number + 1)
    message = f"{shown(first.url)} has more than {paging.max_pages:,} pages."
    raise PermanentError("too_many_pages", message, hint=f"Raise 'max_pages'. {_LESS}")


def _patiently(
    call: Callable[[Request], Response],
    request: Request,
    deadline: float,
    connection: Credentials | None,
) -> Response:
    """A postponed step starts again from the first page, and might meet the same quota for ever."""
    while True:
        try:
            return call(request)
        except QuotaError as quota:
            seconds = quota_delay(quota.delay).total_seconds()
            if isinstance(quota, NotYet) and not isinstance(quota, Outage):
                message = "The connection's rate limit leaves no time for all of the pages."
                raise TemporaryError("timeout", message, hint="Raise the step's timeout.") from None
            if time.monotonic() + seconds >= deadline:
                quota.hint = (
                    "With a longer timeout, the step waits and keeps the pages it has read."
                )
                raise
            if connection:
                hold_back(connection, quota)
            time.sleep(seconds)


def _items_in(body: Any, path: str, number: int) -> list[Any]:
    if not isinstance(body, list | dict):
        raise TemporaryError("bad_response", f"Page {number} is not JSON, or was cut short.")
    found = _at(body, path)
    if isinstance(found, list):
        return found
    # Some services leave an empty list out. With a mistyped path, there is one elsewhere.
    if found is None and not (_holds_a_list(body) or _at(body, "error")):
        return []
    keys = f" It has {', '.join(body)[:200]}." if isinstance(body, dict) else ""
    message = f"Page {number} has no list at '{path}'." if path else f"Page {number} is not a list."
    raise PermanentError("no_items", message + keys, hint="Say where the list is, with 'items'.")


def _holds_a_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_a_list, value.values()))
    return isinstance(value, list) and bool(value)


def _at(value: Any, path: str) -> Any:
    """`data.-1.id` is the last item's id. A key may hold dots itself, as `@odata.nextLink` does."""
    while path:
        if isinstance(value, dict) and path in value:
            return value[path]
        step, _, path = path.partition(".")
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _following(first: Request, response: Response, body: Any, paging: Paging) -> Request | None:
    cursor = _at(body, paging.cursor) if paging.cursor else _next_link(response)
    if cursor is None or cursor is False or cursor == "":
        return None
    if paging.parameter:
        return _with_cursor(first, paging.parameter, cursor)
    if paging.cursor and not re.search("[/?]", as_text(cursor)):
        message = f"What is at '{paging.cursor}' is not a URL."
        raise PermanentError("bad_next_page", message, hint="Name the 'parameter' to send it in.")
    try:
        url = read_url(urljoin(response.request.url.url, as_text(cursor)))
    except ValueError:
        raise PermanentError("bad_next_page", "The next page's address is not a URL.") from None
    # The step's own headers may hold a secret, as the connection's do.
    if origin_of(url) != origin_of(first.url):
        message = f"The next page is on {url.scheme}://{url.netloc}, so it was not asked for."
        raise PermanentError("wrong_host", message, hint="Start from a URL on that host.")
    return replace(first, url=url)


def _require_no_more(response: Response, body: Any, paging: Paging) -> None:
    place = sign_of_more(body, paging.cursor)
    if sign := (place and f"'{place[:200]}'") or (_next_link(response) and "its Link header"):
        lacks = f"nothing at '{paging.cursor}'" if paging.cursor else "no Link to a next one"
        message = f"Page 1 has {lacks}, though {sign} says that more follow."
        raise PermanentError("no_cursor", message, hint="Check 'cursor'.")


def _next_link(response: Response) -> str | None:
    for link in _LINK.finditer(response.headers.get("link", "")):
        relations = _RELATIONS.search(link[2])
        if relations and "next" in (relations[1] or relations[2] or "").lower().split():
            return link[1]
    return None


def _with_cursor(first: Request, name: str, cursor: Any) -> Request:
    if first.body and first.headers.get("Content-Type") == "application/json":
        sent = loads(first.body)
        if isinstance(sent, dict):
            return replace(first, body=dumps(sent | {name: cursor}).encode())
    pairs = (first.url.query or "").split("&")
    others = "&".join(pair for pair in pairs if unquote_plus(pair.partition("=")[0]) != name)
    return replace(first, url=with_query(first.url._replace(query=others), {name: cursor}))


def _with_own_key(request: Request, number: int) -> Request:
    """Under the first page's key, a service would answer with the first page again."""
    headers = {
        name: f"{value}-{number}" if name.lower() == "idempotency-key" else value
        for name, value in request.headers.items()
    }
    return replace(request, headers=headers)
