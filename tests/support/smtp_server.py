"""A real SMTP server on loopback, which can refuse, stall or hang up at any stage of a sending.

The stages are MAIL, RCPT, DATA (before its go-ahead) and DOT (after the message has been kept,
before the answer). Each script applies to the next sending that gets there, and only to that one.
"""

import asyncio
import re
import ssl
import threading
from base64 import b64decode
from collections import defaultdict
from dataclasses import dataclass
from email import message_from_bytes, policy
from uuid import uuid4

from aiosmtpd.smtp import SMTP, AuthResult

from tests.support.certificates import ca_file, loopback_certificate
from tests.support.oauth_server import live_tokens

GMAIL_DAILY_LIMIT = (
    "550-5.4.5 Daily user sending limit exceeded.\r\n550 5.4.5 For more, see - gsmtp"
)
EXCHANGE_DAILY_LIMIT = "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException"
SES_DAILY_LIMIT = "454 Throttling failure: Daily message quota exceeded."
EXCHANGE_SEND_AS = "554 5.2.252 SendAsDenied; ann@example.com not allowed to send as billing"
EXCHANGE_WRONG_USER = "535 5.7.3 Authentication unsuccessful"
EXCHANGE_SMTP_OFF = (
    "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled for the Tenant."
)


def as_outlook():
    """For `renames`: the answer to the final dot, and the Message-ID that recipients see."""
    message_id = f"<{uuid4().hex.upper()}@PN3PR01MB9597.INDPRD01.PROD.OUTLOOK.COM>"
    return f"250 2.0.0 OK {message_id} [Hostname=PN3PR01MB9597.PROD.OUTLOOK.COM]", message_id


def as_ses():
    token = f"0108017f71202927-{uuid4()}-000000"
    return f"250 Ok {token}", f"<{token}@eu-west-1.amazonses.com>"


@dataclass(frozen=True)
class Received:
    sender: str
    recipients: list
    raw: bytes
    options: list  # of MAIL

    @property
    def parsed(self):
        return message_from_bytes(self.raw, policy=policy.default)


class Gate:
    def __init__(self):
        self.reached = threading.Event()
        self.released = False

    def wait(self, seconds=30):
        """Returns once a sending is held here."""
        assert self.reached.wait(seconds), "No sending got this far"

    def release(self):
        self.released = True


class SmtpServer:
    username = "billing@example.com"
    password = "the-smtp-password"

    def __init__(self, *, smtputf8=True, mechanisms=("PLAIN", "LOGIN", "XOAUTH2"), size=2**27):
        self.ca_file = ca_file()
        self.messages = []
        self.connections = 0  # ever made
        self.sign_ins = []  # the mechanism of each that succeeded
        self.ports = {}
        self.renames = None  # `as_outlook` or `as_ses`
        self.sign_in_refusal = None  # its words, in place of the usual
        self._options = {
            "enable_SMTPUTF8": smtputf8,
            "data_size_limit": size,
            "auth_exclude_mechanism": {"PLAIN", "LOGIN", "XOAUTH2"} - set(mechanisms),
        }
        self._replies = {}
        self._scripts = defaultdict(list)
        self._open = set()
        self._started = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self._started.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def settings(self, security="none", **changes):
        """For a connection's `smtp`. With OAuth, pass `password=None`."""
        server = {"host": "127.0.0.1", "port": self.ports[security], "security": security}
        return server | {"username": self.username, "password": self.password} | changes

    def answer(self, recipient, *replies):
        """Answers to RCPT, such as "450 Busy", "250 OK". The last one repeats."""
        self._replies[recipient] = list(replies)

    def refuse(self, stage, reply):
        """A message refused at DOT is not kept."""
        self._scripts[stage].append(reply)

    def hang_up(self, stage):
        self._scripts[stage].append(_HANG_UP)

    def block(self, stage):
        self._scripts[stage].append(gate := Gate())
        return gate

    def kick(self):
        """Drops every open connection."""
        asyncio.run_coroutine_threadsafe(self._drop_all(), self._loop).result()

    async def _drop_all(self):
        for conversation in self._open.copy():
            conversation.drop()
        while self._open:
            await asyncio.sleep(0.001)

    async def _serve(self):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        loopback_certificate().configure_cert(tls)
        listeners = []
        for security in ("none", "starttls", "tls"):
            listener = await self._loop.create_server(
                lambda upgrade=tls if security == "starttls" else None: _Conversation(
                    self, upgrade
                ),
                "127.0.0.1",
                0,
                ssl=tls if security == "tls" else None,
            )
            self.ports[security] = listener.sockets[0].getsockname()[1]
            listeners.append(listener)
        self._started.set()
        await self._stopping.wait()
        for listener in listeners:
            listener.close()
        await self._drop_all()


_HANG_UP = object()


class _Conversation(SMTP):
    def __init__(self, owner, tls):
        self.owner = owner
        super().__init__(
            _Handler(owner),
            hostname="smtp.test",
            tls_context=tls,
            require_starttls=True,
            auth_require_tls=False,
            authenticator=self.check_password,
            loop=owner._loop,
            **owner._options,
        )

    def connection_made(self, transport):
        if self not in self.owner._open:  # it is called again after STARTTLS
            self.owner._open.add(self)
            self.owner.connections += 1
            self.drop = transport.abort
        super().connection_made(transport)

    def connection_lost(self, error):
        self.owner._open.discard(self)
        super().connection_lost(error)

    def check_password(self, _server, _session, _envelope, mechanism, given):
        expected = self.owner.username.encode(), self.owner.password.encode()
        return self.signed_in(mechanism, (given.login, given.password) == expected)

    async def auth_XOAUTH2(self, _server, arguments):
        user, bearer, *_ = b64decode(arguments[1]).decode().split("\1")
        good = user == f"user={self.owner.username}"
        if not (good := good and bearer.removeprefix("auth=Bearer ") in live_tokens):
            await self.challenge_auth('{"status":"401"}')  # as Gmail does
        return self.signed_in("XOAUTH2", good)

    def signed_in(self, mechanism, good):
        if good:
            self.owner.sign_ins.append(mechanism)
        return AuthResult(
            success=good, handled=False, message=None if good else self.owner.sign_in_refusal
        )

    async def smtp_MAIL(self, argument):
        await self.unless_scripted("MAIL", super().smtp_MAIL, argument)

    async def smtp_RCPT(self, argument):
        await self.unless_scripted("RCPT", super().smtp_RCPT, argument)

    async def smtp_DATA(self, argument):
        await self.unless_scripted("DATA", super().smtp_DATA, argument)

    async def unless_scripted(self, stage, command, argument):
        reply = await self.follow(self.next_script(stage))
        await (self.push(reply) if reply else command(argument))

    def next_script(self, stage):
        scripts = self.owner._scripts[stage]
        return scripts.pop(0) if scripts else None

    async def follow(self, script):
        if script is _HANG_UP:
            self.drop()
            await asyncio.Future()  # cancelled as the connection goes
        if not isinstance(script, Gate):
            return script
        script.reached.set()
        while not script.released:
            await asyncio.sleep(0.005)
        return None


class _Handler:
    def __init__(self, owner):
        self.owner = owner

    async def handle_RCPT(self, _conversation, _session, envelope, address, _options):
        replies = self.owner._replies.get(address) or ["250 OK"]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply.startswith("2"):
            envelope.rcpt_tos.append(address)
        return reply

    async def handle_DATA(self, conversation, _session, envelope):
        accepted = "250 Queued"
        if self.owner.renames:
            accepted, message_id = self.owner.renames()
            header = f"Message-ID: {message_id}".encode()
            envelope.content = re.sub(rb"(?m)^Message-ID: \S+", header, envelope.content, count=1)
        if not isinstance(script := conversation.next_script("DOT"), str):
            self.owner.messages.append(
                Received(
                    envelope.mail_from, envelope.rcpt_tos, envelope.content, envelope.mail_options
                )
            )
        return await conversation.follow(script) or accepted
