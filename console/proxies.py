"""Who is really calling, and whether over HTTPS, when proxies stand in front."""

from collections.abc import Iterable
from ipaddress import ip_address
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, request
from werkzeug.middleware.proxy_fix import ProxyFix

from models.settings import settings


def trust_proxies(app: Flask) -> None:
    """Anyone can send X-Forwarded-For, so only what our own proxies added to its end counts."""
    if not settings().proxies:
        return
    direct = app.wsgi_app
    # Each proxy appends an address, but replaces the scheme.
    proxied = ProxyFix(direct, x_for=settings().proxies, x_proto=1)

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_webhook = environ["PATH_INFO"].startswith("/hooks/")  # which needs neither
        return (direct if is_webhook else proxied)(environ, start_response)

    app.wsgi_app = serve  # type: ignore[method-assign]


def client_address() -> str | None:
    """Some proxies add the port: `192.0.2.1:4711`, or `[2001:db8::1]:4711`."""
    given = request.remote_addr or ""
    for address in (given, given.rpartition(":")[0].strip("[]")):
        try:
            return str(ip_address(address.partition("%")[0]))
        except ValueError:
            continue
    return None
