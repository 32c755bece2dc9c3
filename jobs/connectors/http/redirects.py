"""The request that a redirect asks for."""

from dataclasses import replace
from urllib.parse import quote, urljoin

from jobs.connectors.http.messages import Request, Response
from jobs.connectors.http.urls import origin_of, read_url, shown
from jobs.flow.failures import PermanentError

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_FOR_ONE_ORIGIN = frozenset({"authorization", "proxy-authorization", "cookie", "host"})
_FOR_A_WRITE = frozenset({"content-type", "content-encoding", "idempotency-key"})
_ASCII = bytes(range(128))


def next_request(response: Response) -> Request | None:
    if response.status not in _REDIRECTS or "location" not in response.headers:
        return None
    request = response.request
    try:
        # Headers are read as Latin-1, so this hands the server back the bytes that it sent.
        location = quote(response.headers["location"], safe=_ASCII, encoding="latin-1")
        url = read_url(urljoin(request.url.url, location))
    except ValueError:
        raise PermanentError(
            "bad_redirect", f"{shown(request.url)} redirects to something that is not an HTTP URL."
        ) from None
    if origin_of(url) != origin_of(request.url):
        request = replace(_without(request, _FOR_ONE_ORIGIN), secret_headers={})
    if _points_to_a_result(response):
        request = replace(_without(request, _FOR_A_WRITE), method="GET", body=None)
    return replace(request, url=url)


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
