"""An open connection to a server: made through the guard, and bound by a total deadline.

A socket's timeout starts afresh at each read, so a server that drips bytes never trips it. These
sockets shorten it before each read and write, which needs no timer and no second thread.
"""

import http.client
import logging
import socket
import ssl
from functools import cache
from typing import Any

from urllib3.connection import HTTPConnection

from jobs.connectors import guard
from jobs.connectors.http.urls import DEFAULT_PORTS, Origin

# On a malformed header it would log the whole URL and the server's words, secrets included.
logging.getLogger("urllib3.connection").disabled = True


class _PlainSocket(socket.socket):
    deadline: float

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        self.settimeout(guard.time_left(self.deadline))
        return super().recv_into(*arguments, **options)

    def sendall(self, *arguments: Any) -> None:
        self.settimeout(guard.time_left(self.deadline))
        super().sendall(*arguments)


class _TlsSocket(ssl.SSLSocket):
    deadline: float

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        self.settimeout(guard.time_left(self.deadline))
        return super().recv_into(*arguments, **options)

    def send(self, *arguments: Any, **options: Any) -> int:  # its `sendall` is a loop of these
        self.settimeout(guard.time_left(self.deadline))
        return super().send(*arguments, **options)


class _FinalResponse(http.client.HTTPResponse):
    """http.client skips a 100 but takes any other 1xx, such as Early Hints, for the answer."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status < 200 else status, reason


class Channel(HTTPConnection):
    """Connected from the start. It never reconnects by itself, which would pass the guard by."""

    auto_open = 0
    response_class = _FinalResponse

    def __init__(self, origin: Origin, deadline: float) -> None:
        super().__init__(origin.host, origin.port)
        self.origin = origin
        self.default_port = DEFAULT_PORTS[origin.scheme]  # type: ignore[misc]
        with guard.connect(origin.host, origin.port, deadline) as opened:
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if origin.scheme == "https":
                opened.settimeout(guard.time_left(deadline))  # bounds the whole handshake
                self.sock = _tls().wrap_socket(opened, server_hostname=self.host)
            else:
                self.sock = _PlainSocket(fileno=opened.detach())

    def finish_by(self, deadline: float) -> None:
        assert isinstance(self.sock, _PlainSocket | _TlsSocket)
        self.sock.deadline = deadline


@cache
def _tls() -> ssl.SSLContext:
    """Shared, because loading the system's certificates takes tens of milliseconds."""
    context = ssl.create_default_context()
    context.sslsocket_class = _TlsSocket
    return context
