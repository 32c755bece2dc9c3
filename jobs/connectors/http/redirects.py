"""The request that a redirect asks for."""

from dataclasses import replace

from jobs.connectors.http.cookies import with_cookies
from jobs.connectors.http.messages import Request, Resend, Response
from jobs.connectors.http.statuses import after_effect
from jobs.connectors.http.urls import origin_of, resolve, shown
from jobs.flow.failures import PermanentError

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_FOR_ONE_ORIGIN = frozenset({"authorization", "proxy-authorization", "cookie", "host"})
_FOR_A_WRITE = frozenset({"content-type", "content-encoding", "idempotency-key"})


def next_request(response: Response) -> Request | None:
    if response.status not in _REDIRECTS or "location" not in response.headers:
        return None
    request = response.request
    try:
        url = resolve(request.url, response.headers["location"], from_header=True)
    except ValueError:
        error = PermanentError(
            "bad_redirect", f"{shown(request.url)} redirects to something that is not an HTTP URL."
        )
        raise (after_effect(request, error) if _points_to_a_result(response) else error) from None
    if origin_of(url) != origin_of(request.url):
        request = replace(_without(request, _FOR_ONE_ORIGIN), secret_headers={})
    if _points_to_a_result(response):
        request = _without(request, _FOR_A_WRITE)
        request = replace(request, method="GET", body=None, resend=Resend.ALWAYS)
    return with_cookies(replace(request, url=url), response)


def _points_to_a_result(response: Response) -> bool:
    # Browsers also turn a POST into a GET on 301. That would drop the write and report success.
    method = response.request.method
    return (response.status == 303 and method != "HEAD") or (response.status, method) == (
        302,
        "POST",
    )


def _without(request: Request, names: frozenset[str]) -> Request:
    kept = {name: value for name, value in request.headers.items() if name.lower() not in names}
    return replace(request, headers=kept)
