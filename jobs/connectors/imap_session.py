"""imaplib over a guarded wire: signing in, opening a folder, and noticing that mail has come."""

import imaplib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from imapclient import imap_utf7
from imapclient.exceptions import ProtocolError
from imapclient.response_parser import parse_fetch_response

from jobs.connectors.mail_wire import Wire, sasl_response
from jobs.connectors.mailbox_type import Login
from jobs.flow.failures import PermanentError, StepError, TemporaryError

# The response codes that pass by themselves, and Gmail's words for its limit on connections.
_PASSING = re.compile(r"\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]|too many simultaneous", re.I)
# Unless set otherwise, Dovecot says this and hangs up when it cannot read a message.
_FETCH_FAILED = re.compile(r"FETCH \S* ?failed")
_PASSING_HINT = "If this keeps happening, check the server's log."


class Refusal(TemporaryError):
    """The server answered NO or BAD, for the reason in `said`."""

    def __init__(self, wire: Wire, said: bytes | str) -> None:
        self.said = wire.quote(said)
        super().__init__("imap_refused", f"{wire.name} answered: {self.said}", hint=_PASSING_HINT)

    def unless_passing(self, lasting: PermanentError) -> StepError:
        return self if _PASSING.search(self.said) else lasting


class HungUpOnFetch(Refusal):
    """The one refusal that also ends the connection."""


class Session(imaplib.IMAP4):
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.count = 0  # of messages in the open folder
        self.grew = False  # set when that count rises
        self.uidvalidity = 0
        with self._translated():
            super().__init__()
        self._encoding = "utf-8"

    def secure(self) -> None:
        if self.state != "NONAUTH":  # signed in unasked, which would pass TLS by
            raise self.wire.no_starttls(self.welcome)
        try:
            self.run("STARTTLS")
        except Refusal as refusal:
            raise refusal.unless_passing(self.wire.no_starttls(refusal.said)) from None
        self.wire.start_tls()
        self._learn_capabilities()

    def sign_in(self, login: Login) -> None:
        # A refused token is explained first, and that wants an empty line.
        responses = [b"", sasl_response(login)]

        def respond(_challenge: bytes) -> bytes:
            if not responses:
                raise self.abort("it kept asking for more in order to sign in")
            return responses.pop()

        try:
            with self._translated():
                if login.token or "AUTH=PLAIN" in self.capabilities:
                    self.authenticate("XOAUTH2" if login.token else "PLAIN", respond)
                elif "LOGINDISABLED" in self.capabilities:
                    raise self.error("it takes no password on this connection")
                else:
                    self.login(self._quote(login.username), login.password or "")
        except Refusal as refusal:
            raise refusal.unless_passing(self.wire.sign_in_refused(refusal.said)) from None
        self._learn_capabilities()

    def open_folder(self, folder: str, *, writable: bool) -> None:
        with self._translated():
            status, said = self.select(self.folder_name(folder), readonly=not writable)
        if status != "OK":
            refusal = Refusal(self.wire, said[-1] or b"")
            raise refusal.unless_passing(
                PermanentError(
                    "no_such_folder",
                    f"{self.wire.name} would not open the folder {folder}: {refusal.said}",
                    hint="Check the folder's name, letter case included.",
                )
            )
        if not self.uidvalidity:
            raise Refusal(self.wire, f"no UIDVALIDITY for {folder}")

    def folder_name(self, folder: str) -> str:
        return str(self._quote(imap_utf7.encode(folder).decode()))

    def run(self, *command: str, wanted: str = "") -> list[Any]:
        """Returns the untagged responses of the wanted kind."""
        self.untagged_responses.clear()
        with self._translated():
            status, said = self.xatom(*command)
        if status != "OK":
            raise Refusal(self.wire, said[-1])
        return self.untagged_responses.pop(wanted, [])

    def matching(self, *criteria: str) -> list[int]:
        lines = self.run("UID", "SEARCH", *criteria, wanted="SEARCH")
        with self.parsing():
            return sorted(map(int, b" ".join(lines).split()))

    def fetched(self) -> dict[int, dict[bytes, Any]]:
        """By UID, what the last command brought, even if it ended in a refusal."""
        with self.parsing():
            lines: list[Any] = self.untagged_responses.pop("FETCH", [])
            return dict(parse_fetch_response(lines, normalise_times=False))

    @contextmanager
    def parsing(self) -> Iterator[None]:
        try:
            yield
        except (ProtocolError, ValueError, LookupError):
            message = f"The answer of {self.wire.name} is not valid IMAP."
            raise TemporaryError("bad_response", message, hint=_PASSING_HINT) from None

    def idle_until_mail(self, deadline: float) -> None:
        with self._translated():
            tag = self._new_tag()
            self.send(tag + b" IDLE\r\n")
            while self._get_response() and not self.tagged_commands[tag]:
                pass  # news may come ahead of the go-ahead
            while not (self.grew or self.tagged_commands[tag]):
                seconds = deadline - time.monotonic()
                if seconds <= 0 or not self.wire.has_input(seconds):
                    break
                self._get_response()
                self._check_bye()
            if not self.tagged_commands[tag]:
                self.send(b"DONE\r\n")
            status, said = self._command_complete("IDLE", tag)
        if status != "OK":
            raise Refusal(self.wire, said[-1])

    def _learn_capabilities(self) -> None:
        listed = b" ".join(self.run("CAPABILITY", wanted="CAPABILITY"))
        self.capabilities = tuple(listed.decode(errors="replace").upper().split())

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self.readonly as error:
            raise PermanentError(
                "folder_read_only",
                f"{self.wire.name} lets this account read the folder, but not change it.",
                hint="Give the account write access to it.",
            ) from error
        except (self.abort, ValueError) as error:
            self.wire.close()
            if _FETCH_FAILED.search(str(error)):
                raise HungUpOnFetch(self.wire, str(error)) from None
            message = f"The connection to {self.wire.name} ended: {self.wire.quote(str(error))}"
            raise TemporaryError("connection_lost", message, hint=_PASSING_HINT) from None
        except self.error as error:
            raise Refusal(self.wire, error.args[0]) from None

    # What follows is called by imaplib.

    def _append_untagged(self, kind: str, data: Any) -> None:
        """Counts as news comes, because some servers repeat EXISTS when nothing has arrived."""
        if kind == "EXISTS":
            self.grew |= int(data) > self.count
            self.count = int(data)
        elif kind == "EXPUNGE":
            self.count -= 1
        elif kind == "UIDVALIDITY":
            if self.uidvalidity not in (0, int(data)):
                raise self.abort("the folder's messages were numbered afresh")
            self.uidvalidity = int(data)
        super()._append_untagged(kind, data)  # type: ignore[misc]

    def open(self, host: str = "", port: int = 0, timeout: float | None = None) -> None:
        pass  # the wire is open already

    def read(self, size: int) -> bytes:
        return self.wire.read(size)

    def readline(self) -> bytes:
        return self.wire.readline()

    def send(self, data: Any) -> None:
        self.wire.sendall(data)

    def shutdown(self) -> None:
        self.wire.close()
