"""URLs, parsed once so that the host that is checked is the host that is called."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from urllib3.util import Url, parse_url

from jobs.flow.expressions import as_text

DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int


def read_url(text: str) -> Url:
    """Raises ValueError, in words that never quote the URL: it may hold a secret."""
    text = text.strip()
    if not text.lower().startswith(("http://", "https://")):
        raise ValueError("A URL starts with https:// or http://.")
    try:
        url = parse_url(text)
    except ValueError:
        raise ValueError("The URL's host or port is not valid.") from None
    if not url.host or url.port == 0:
        raise ValueError("The URL's host or port is not valid.")
    return url


def origin_of(url: Url) -> Origin:
    assert url.scheme and url.host
    return Origin(url.scheme, url.host.strip("[]"), url.port or DEFAULT_PORTS[url.scheme])


def shown(url: Url) -> str:
    """The URL without its query and user, which can hold secrets."""
    return f"{url.scheme}://{url.netloc}{url.path or ''}"


def with_query(url: Url, query: Mapping[str, Any]) -> Url:
    if not query:
        return url
    return url._replace(query="&".join(filter(None, [url.query, urlencoded(query)])) or None)


def urlencoded(fields: Mapping[str, Any]) -> str:
    return urlencode(as_pairs(fields), quote_via=quote)


def as_pairs(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A list repeats its key, and null is left out."""
    return [
        (name, as_text(item))
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
