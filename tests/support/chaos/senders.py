"""The programs and people that give Runwell work. They keep their own record of its answers."""

import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import urllib3

from tests.support.chaos.work import ACCOUNTS, LINES, is_wanted, number_of
from tests.support.post import email

KINDS = ("order", "invoice", "entry", "card", "job", "news", "letter")
# One answer in this many is lost on its way back, so that even an accepted input comes again.
_LOST_ANSWER = 3
_PATIENCE_SECONDS = 4
_RESEND_SECONDS = 0.25


class Senders:
    def __init__(self, api, hooks, imap):
        self.accepted = set()
        self.in_doubt = set()  # unanswered, and with no id that would make it safe to send again
        self.promised_runs = defaultdict(set)
        self.decisions = Counter()  # how often each approval took one
        self.statuses = Counter()  # None for no answer
        self.odd_answers = []
        self._api, self._hooks, self._imap = api, hooks, imap
        self._http = urllib3.PoolManager(maxsize=32, retries=False, timeout=_PATIENCE_SECONDS)
        self._threads = ThreadPoolExecutor(32)
        self._closing = Event()
        self._errands = []

    def __enter__(self):
        self._approver = self._threads.submit(self._approve)
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._threads.shutdown()
        self._http.clear()
        for errand in (self._approver, *self._errands):
            with suppress(_Closing):
                errand.result()

    def send(self, refs):
        for ref in refs:
            sender = getattr(self, f"_{ref.partition('-')[0]}", self._webhook)
            self._errands.append(self._threads.submit(sender, ref))

    def pause(self, slug):
        self._errands.append(self._threads.submit(self._insist, "POST", f"/workflows/{slug}/pause"))

    def unanswered(self):
        return sum(not errand.done() for errand in self._errands)

    def _webhook(self, ref):
        body = {"ref": ref, "wanted": is_wanted(ref), "lines": list(range(LINES))}
        body["account"] = number_of(ref) % ACCOUNTS
        for answer in self._deliver(ref, self._hooks[ref.partition("-")[0]], json=body):
            self.promised_runs[ref].add(answer["run_id"])

    def _invoice(self, ref):
        self._webhook(ref)
        self._insist("POST", "/signals", json={"key": ref})

    def _news(self, ref):
        self._deliver(ref, "/events", json={"type": "news", "id": ref, "details": {"ref": ref}})

    def _job(self, ref):
        self._insist("GET", "/record-types/job")  # so that few are sent into a dead port
        fields = {"ref": ref, "wanted": is_wanted(ref)}
        if not (made := self._ask("POST", "/records/job", json={"fields": fields})):
            return self.in_doubt.add(ref)
        self.accepted.add(ref)
        return self._insist("PATCH", f"/records/job/{made['id']}", json={"fields": {"done": True}})

    def _letter(self, ref):
        """Each reaches the IMAP server, and every other one is pushed as well."""
        raw = email(ref, f"{ref} has a question.", f"{ref}@{ref}.example")
        self._imap.deliver(raw)
        self.accepted.add(ref)
        if number_of(ref) % 2:
            self._deliver(ref, "/mailboxes/inbox/messages", body=raw)

    def _approve(self):
        while not self._closing.wait(0.5):
            for approval in self._insist("GET", "/approvals?status=pending")["items"]:
                path, ref = f"/approvals/{approval['id']}/decision", approval["title"]
                if self._ask("POST", path, may_conflict=True, json={"approved": is_wanted(ref)}):
                    self.decisions[ref] += 1

    def _deliver(self, ref, address, **content):
        answers = [self._insist("POST", address, **content)]
        self.accepted.add(ref)
        if number_of(ref) % _LOST_ANSWER == 0:
            answers.append(self._insist("POST", address, **content))
        return answers

    def _insist(self, method, address, **content):
        while (answer := self._ask(method, address, **content)) is None:
            time.sleep(_RESEND_SECONDS)
        return answer

    def _ask(self, method, address, may_conflict=False, **content):
        """None unless it was accepted."""
        if self._closing.is_set():
            raise _Closing
        url = address if "://" in address else f"{self._api.url}/api/v1{address}"
        headers = {"Authorization": f"Bearer {self._api.token}"}
        try:
            response = self._http.request(method, url, headers=headers, **content)
        except urllib3.exceptions.HTTPError:
            self.statuses[None] += 1
            return None
        self.statuses[response.status] += 1
        if response.status < 300:
            return response.json()
        if response.status != 503 and not (may_conflict and response.status == 409):
            self.odd_answers.append(f"{method} {address}: {response.status} {response.data[:200]}")
        return None


class _Closing(Exception):
    pass
