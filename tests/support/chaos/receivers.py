"""The servers that workflows call and send mail to. They keep their own logs, and never fail."""

import time
import zlib
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

from tests.support.chaos.work import ONCE
from tests.support.remote import Remote, Reply
from tests.support.smtp_server import Gate, SmtpServer

# One step in this many has its first call refused, and another is hung up on.
_UNLUCKY = 25
# How long an aimed fault waits for its call or its message, before it strikes anyway.
_AIM_SECONDS = 5


@dataclass(frozen=True)
class Call:
    receipt: int  # its place in the log
    ref: str
    step: str
    run: int
    after: list
    key: str
    body: bytes


class Receivers:
    def __init__(self, remote: Remote, smtp: SmtpServer):
        self.url, self.smtp = f"{remote.url}/", smtp
        self.calls = []
        self._seen = Counter()
        self._trap = None
        self._lock = Lock()
        remote.answer("/", self._answer)

    def mail(self):
        """How many messages each input's correspondent has had."""
        return Counter(to.partition("@")[0] for m in self.smtp.messages for to in m.recipients)

    @contextmanager
    def holding_a_call(self):
        """The next call is logged, and not answered until the block ends. Gives its process."""
        self._trap = trap = Gate()
        try:
            yield trap.pid if trap.reached.wait(_AIM_SECONDS) else None
        finally:
            trap.release()

    @contextmanager
    def holding_mail(self, stage):
        gate = self.smtp.block(stage)
        try:
            yield gate.reached.wait(_AIM_SECONDS)
        finally:
            gate.release()

    def _answer(self, request):
        if len(request.body) < int(request.headers["Content-Length"]):  # its worker was killed
            return Reply(raw=[])
        said, key = request.json, request.headers["Idempotency-Key"]
        ref, step = said["ref"], said["step"]
        with self._lock:
            call = Call(len(self.calls), ref, step, said["run"], said["after"], key, request.body)
            self.calls.append(call)
            self._seen[ref, step] += 1
            is_first = self._seen[ref, step] == 1
            trap, self._trap = self._trap, None
        luck = zlib.crc32(f"{ref} {step}".encode())
        time.sleep(luck % 40 / 1000)
        if trap:
            trap.pid = int(request.headers["X-Pid"])
            trap.reached.set()
            while not trap.released:
                time.sleep(0.01)
        elif is_first and step != ONCE and luck % _UNLUCKY < 2:
            return Reply(raw=[]) if luck % _UNLUCKY else Reply(500)
        return Reply(json={"receipt": call.receipt})
