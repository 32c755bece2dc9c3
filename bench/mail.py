"""Mail between a real Dovecot and a real SMTP server: latency, a backlog, and webmail's lists."""

import random
import time
import timeit
from email.utils import make_msgid
from functools import partial
from statistics import median
from typing import Any

import click

from bench.instance import Instance, each_database, end_of, runwell_up
from bench.usage import memory_mib
from tests.support.dovecot import Dovecot
from tests.support.smtp_server import SmtpServer

_WORDS = [f"word{number}" for number in range(20_000)]
_LISTS = {
    "threads": "",
    "deep": "cursor=c1f4",
    "rare word": "search=word19999",
    "common word": "search=invoice",
}
_TIMED_REPLIES = 30


@click.command()
@click.option("--backlog", default=5000, show_default=True)
@click.option("--stored", default=100_000, show_default=True)
def mail(backlog: int, stored: int) -> None:
    """Emails of about 2 KB. The backlog's workflow has one `set` step."""
    for name, url, _ in each_database():
        with runwell_up(url) as runwell, Dovecot() as imap, SmtpServer() as smtp:
            _connect(runwell, imap=imap.settings(), smtp=smtp.settings())
            click.echo(name)
            _listen(runwell, "reply", {"type": "email.reply", "with": {"text": "Thanks"}})
            click.echo(f"  delivery to reply  {_latency(imap, smtp):.2f} s at the median")
            runwell.call("DELETE", "/workflows/reply")
            _listen(
                runwell,
                "bench",
                {"type": "set", "with": {"values": {"of": "{{ trigger.email.from }}"}}},
            )
            before = memory_mib([runwell.pid])
            began, peak = _take_in(runwell, imap, backlog)
            runwell.wait_until_idle("bench")
            ended = [end_of(run) for run in runwell.runs("bench")]
            assert len(ended) == backlog
            rate, memory = backlog / (max(ended) - began), f"{before:.0f} MiB, peak {peak:.0f}"
            click.echo(f"  backlog of {backlog:,}  {rate:.0f} finished runs a second; {memory}")
            runwell.call("DELETE", "/workflows/bench")
            if stored > backlog:
                _take_in(runwell, imap, stored - backlog)
            for label, query in _LISTS.items():
                listing = partial(runwell.call, "GET", f"/mailboxes/inbox/messages?{query}")
                listed = median(timeit.repeat(listing, number=1, repeat=9)) * 1000
                click.echo(f"  {max(stored, backlog):,} stored, {label}  {listed:.0f} ms")


def _connect(runwell: Instance, **servers: Any) -> None:
    mailbox = {"type": "mailbox", "address": "in@example.com", **servers}
    runwell.call("PUT", "/connections/inbox", mailbox)


def _listen(runwell: Instance, slug: str, step: dict[str, Any]) -> None:
    trigger = {"type": "trigger.email", "with": {"mailbox": "inbox"}, "next": "step"}
    runwell.publish(slug, {"name": slug, "nodes": {"email": trigger, "step": step}})


def _email(subject: str = "") -> bytes:
    name = f"{random.getrandbits(32):x}"
    lines = (" ".join(random.choices(_WORDS, k=7)) for _ in range(25))
    header = f"From: ap@{name}.example\nTo: in@example.com\nSubject: Invoice {subject or name}\n"
    return (
        f"{header}Message-ID: {make_msgid(domain='x.example')}\n\n{chr(10).join(lines)}\n".encode()
    )


def _latency(imap: Dovecot, smtp: SmtpServer) -> float:
    spans = []
    for count in range(_TIMED_REPLIES):
        time.sleep(random.uniform(0.2, 0.6))
        began = time.time()
        imap.deliver(_email())
        while len(smtp.messages) == count:
            time.sleep(0.005)
        spans.append(time.time() - began)
    return median(spans)


def _take_in(runwell: Instance, imap: Dovecot, count: int) -> tuple[float, float]:
    """Delivers while Dovecot is down. Returns when it came back, and Runwell's peak memory."""
    imap.stop()
    for _ in range(count - 1):
        imap.deliver(_email())
    imap.deliver(_email(last := f"last {time.time()}"))
    imap.start()
    began, peak = time.time(), 0.0
    _connect(runwell, imap=imap.settings())  # which makes its reader connect at once
    while not _has_arrived(runwell, last):
        peak = max(peak, memory_mib([runwell.pid]))
        time.sleep(0.25)
    return began, peak


def _has_arrived(runwell: Instance, subject: str) -> bool:
    [newest] = runwell.call("GET", "/mailboxes/inbox/messages?limit=1")["items"]
    events = runwell.call("GET", "/events?limit=1")["items"]
    return bool(
        newest["subject"].endswith(subject) and events and events[0]["status"] == "processed"
    )
