"""smtplib over a guarded wire: the greeting, TLS and signing in."""

import smtplib
from base64 import b64encode
from typing import NamedTuple

from jobs.connectors.mail_wire import Wire, sasl_response
from jobs.connectors.mailbox_type import Login
from jobs.flow.failures import TemporaryError

_GO_ON = 334


class Reply(NamedTuple):
    code: int
    text: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.code < 300

    @property
    def line(self) -> bytes:
        return b"%d %b" % self


class Session(smtplib.SMTP):
    command_encoding = "utf-8"

    def __init__(self, wire: Wire) -> None:
        # An address, because finding the machine's name can hang on DNS.
        own = wire.own_address
        super().__init__(local_hostname=f"[IPv6:{own}]" if ":" in own else f"[{own}]")
        self.wire = wire
        self.sock = self.file = wire  # type: ignore[assignment]

    def greet(self, *, starttls: bool) -> None:
        self.require(self.listen())
        self._introduce()
        if starttls:
            reply = self.ask("STARTTLS")
            if not reply.ok and (reply.code >= 500 or not self.has_extn("starttls")):
                raise self.wire.no_starttls(reply.line)
            self.require(reply)
            self.wire.start_tls()
            self._introduce()

    def sign_in(self, login: Login) -> None:
        """smtplib's own `login` takes only ASCII, and tries a wrong password once per mechanism."""
        offered = self.esmtp_features.get("auth", "").upper().split()
        if not login.token and "LOGIN" in offered and "PLAIN" not in offered:
            command = "AUTH LOGIN"
            responses = [login.username.encode(), (login.password or "").encode()]
        else:
            mechanism = "XOAUTH2" if login.token else "PLAIN"
            command = f"AUTH {mechanism} {b64encode(sasl_response(login)).decode()}"
            responses = [b""]  # a refused token is explained first, and that wants an empty line
        reply = self.ask(command)
        for response in responses:
            if reply.code == _GO_ON:
                reply = self.ask(b64encode(response).decode())
        if reply.code >= 500:
            raise self.wire.sign_in_refused(reply.line)
        self.require(reply)

    def ask(self, command: str) -> Reply:
        self.wire.sendall(command.encode() + b"\r\n")
        return self.listen()

    def listen(self) -> Reply:
        return Reply(*self.getreply())

    def getreply(self) -> tuple[int, bytes]:
        try:
            code, text = super().getreply()
        except smtplib.SMTPException:  # a line without end
            code, text = 0, b""
        if not 200 <= code < 600:
            raise TemporaryError(
                "bad_response",
                f"The answer of {self.wire.name} is not SMTP.",
                hint="Check the host and the port.",
            )
        return code, text

    def require(self, reply: Reply) -> None:
        if not reply.ok:
            raise self.unexpected(reply)

    def unexpected(self, reply: Reply) -> TemporaryError:
        return TemporaryError(
            "server_unavailable",
            f"{self.wire.name} answered: {self.wire.quote(reply.line)}",
            hint="If this keeps happening, ask whoever runs the server.",
        )

    def _introduce(self) -> None:
        reply = Reply(*self.ehlo())
        self.require(Reply(*self.helo()) if reply.code >= 500 else reply)
