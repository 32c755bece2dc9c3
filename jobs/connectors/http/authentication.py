"""The header by which a connection proves itself to its host."""

from base64 import b64encode
from urllib.parse import unquote

from urllib3.util import Url

from jobs.connectors.http.hosts import host_covers
from jobs.flow.declaration import Credentials
from jobs.flow.failures import PermanentError


def secret_headers(url: Url, connection: Credentials | None) -> dict[str, str]:
    """From the connection, and from a `user:password@` in the URL."""
    headers: dict[str, str] = {}
    if url.auth:
        username, _, password = url.auth.partition(":")
        headers |= _basic(unquote(username), unquote(password))
    if connection:
        if not host_covers(connection.settings["host"], url):
            raise wrong_host(connection, f"{url.scheme}://{url.netloc}")
        headers |= _header_of(connection)
    return headers


def wrong_host(connection: Credentials, target: str) -> PermanentError:
    return PermanentError(
        "wrong_host",
        f"The connection {connection.slug} is for {connection.settings['host']}, "
        f"so nothing was sent to {target}.",
        hint="Correct the URL, or use a connection for that host and port. "
        "Plain HTTP needs a connection whose host starts with http://.",
    )


def _header_of(connection: Credentials) -> dict[str, str]:
    if connection.type == "bearer":
        return {"Authorization": f"Bearer {connection.secrets['token']}"}
    if connection.type == "basic":
        return _basic(connection.settings["username"], connection.secrets["password"])
    return {connection.settings["name"]: connection.secrets["value"]}


def _basic(username: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + b64encode(f"{username}:{password}".encode()).decode()}
