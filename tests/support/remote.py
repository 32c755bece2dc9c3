"""A loopback HTTP server that stands in for the services that workflows call."""

import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

from models.values import dumps, loads


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict  # a repeated key holds a list
    headers: Message  # looked up in any letter case; a missing one is None
    body: bytes
    client_port: int  # the same for requests that shared a connection
    target: str = ""  # the path and the query, as they were sent

    @property
    def json(self):
        return loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    json: Any = None
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    # Written piece by piece in place of a proper answer, after which the server hangs up.
    raw: Iterable[bytes] | None = None


class Remote:
    def __init__(self, tls=None):
        self.requests = []
        self._replies = {}
        self._lock = threading.Lock()
        self._server = _Server(self, tls)
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        # The interval is how long leaving the block may take.
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.hang_up()

    def answer(self, path, *replies):
        """Each is a Reply, or a function from the request to one. The last one repeats."""
        with self._lock:
            self._replies[path] = list(replies)

    def hang_up(self):
        """Closes every open connection, as a server does with idle ones."""
        for client in self._server.clients.copy():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            replies = self._replies.get(request.path) or [Reply(json={"ok": True})]
            reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return reply(request) if callable(reply) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024  # every thread of every worker may connect at once

    def __init__(self, remote, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.remote = remote
        self.clients = set()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def server_bind(self):
        # The parent's version also asks DNS for the machine's name.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def process_request(self, request, client_address):
        self.clients.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self.clients.discard(request)
        super().close_request(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def respond(self):
        path, _, query = self.path.partition("?")
        fields = parse_qs(query, keep_blank_values=True)
        reply = self.server.remote._reply_to(
            Request(
                method=self.command,
                path=path,
                query={name: each if len(each) > 1 else each[0] for name, each in fields.items()},
                headers=self.headers,
                body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                client_port=self.client_address[1],
                target=self.path,
            )
        )
        if reply.raw is None:
            self.wfile.write(self.encode(reply))
            return
        self.close_connection = True
        for piece in reply.raw:
            self.wfile.write(piece)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = respond

    def encode(self, reply):
        body = reply.body if reply.json is None else dumps(reply.json).encode()
        headers = {"Content-Length": len(body)}
        if reply.json is not None:
            headers["Content-Type"] = "application/json"
        headers |= {name.title(): value for name, value in reply.headers.items()}
        reason = self.responses.get(reply.status, ("",))[0]
        lines = [f"HTTP/1.1 {reply.status} {reason}", *(f"{k}: {v}" for k, v in headers.items())]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        return head if self.command == "HEAD" else head + body
