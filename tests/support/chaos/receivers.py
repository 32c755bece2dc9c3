"""The servers that workflows call and send mail to. They keep their own logs.

Like most services, the one that is called ignores `Idempotency-Key`: it acts on every request.
"""

import time
import zlib
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

from tests.support.chaos.work import REFUSED_ONCE
from tests.support.remote import Remote, Reply
from tests.support.smtp_server import Gate, SmtpServer

# Of this many steps, one has each of these in answer to its first call. None hangs up.
_UNLUCKY, _BAD_LUCK = 60, (None, 502, 500, 429)
_SAYS_IT_FAILED = (404, 429, 500)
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
    status: int | None

    @property
    def was_refused(self):
        return self.status in _SAYS_IT_FAILED


class Receivers:
    def __init__(self, remote: Remote, smtp: SmtpServer):
        self.smtp = smtp
        self.calls = []
        self.made = Counter()  # how many calls each input has made
        self._seen = Counter()
        self._trap = None
        self._lock = Lock()
        remote.answer("/", self._answer)

    def mail(self):
        """How many messages each input's correspondent has had."""
        return Counter(to.partition("@")[0] for m in self.smtp.messages for to in m.recipients)

    def accepted_from(self, run_id, step):
        """The first such call that had its effect."""
        own = (call for call in self.calls if call.run == run_id and call.step == step)
        return next((call for call in own if not call.was_refused), None)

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
        luck = zlib.crc32(f"{ref} {step}".encode())
        with self._lock:
            self.made[ref] += 1
            self._seen[ref, step] += 1
            trap, self._trap = self._trap, None
            status = 200 if trap or self._seen[ref, step] > 1 else _first_status(step, luck)
            told = said["run"], said["after"], key, request.body, status
            self.calls.append(call := Call(len(self.calls), ref, step, *told))
        time.sleep(luck % 40 / 1000)
        if trap:
            trap.pid = int(request.headers["X-Pid"])
            trap.reached.set()
            while not trap.released:
                time.sleep(0.01)
        if status is None:
            return Reply(raw=[])
        return Reply(status, {"receipt": call.receipt}, headers={"Retry-After": "1"})


def _first_status(step, luck):
    if step == REFUSED_ONCE:
        return 404
    return _BAD_LUCK[luck % _UNLUCKY] if luck % _UNLUCKY < len(_BAD_LUCK) else 200
