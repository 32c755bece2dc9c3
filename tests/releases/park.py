"""Fills a new instance with unfinished work of every kind, and prints what its users would hold.

It runs inside a release's own checkout. See README.md here.
"""

import json
from decimal import Decimal
from urllib.parse import urlsplit

from app import create_app
from conftest import IsolatedClient
from jobs.accounts.members import add_member
from jobs.accounts.passwords import set_password
from jobs.workflows.pausing import pause
from models.database import transaction
from models.migrations import migrate
from tests.support.driver import Driver, chain, loop, node, set_
from tests.support.estate import Estate, action
from tests.support.hand import Hand
from tests.support.post import Post, email, on_email, send
from tests.support.remote import Remote, Reply
from tests.support.signing import sign

PASSWORD = "a password for tests"
DONE = set_(done=True)


def park(runwell, client):
    post, estate = Post(runwell), Estate(runwell)
    post.connect()
    runwell.connect("github", type="secret", secret="a signing secret")

    def start(slug, document, given=None):
        runwell.publish(document, slug)
        runwell.start(given, slug)

    before = set_(amount="{{ trigger.input.amount }}", large="{{ trigger.input.large }}")
    after = set_(total="{{ data.n1.amount * 3 }}", size="{{ data.n1.large | length }}")
    given = {"amount": Decimal("0.10"), "large": "x" * 40_000}
    start("time", chain(before, node("wait", {"for": "7d"}), after), given)
    signalled = node("wait", {"for": "90d", "signal": "paid:12"}, next={"signal": "n2"})
    start("signal", chain(signalled, DONE))
    start("approval", chain(node("approval", {"title": "Pay?", "expires": "90d"}), DONE))
    runwell.publish(
        chain(node("wait", {"for": "1d"}), DONE, trigger=node("trigger.called")), "child"
    )
    start("call", chain(node("call", {"workflow": "child"}), DONE))
    each = node("wait", {"for": "{{ item }}"}), set_(item="{{ item }}")
    start("loop", loop(*each, after=DONE, concurrency=1), ["1ms", "1d", "2d"])
    start("join", {"name": "Join", "nodes": _HALF_REACHED_JOIN})
    start("approved-join", {"name": "Approved join", "nodes": _JOIN_BEHIND_AN_APPROVAL})
    start("slot", chain(node("wait", {"for": "1d"}), DONE, concurrency={"limit": 1}))
    runwell.start(slug="slot")
    not_there_yet = {"record": "booking", "id": 2, "fields": {"unit": "Nord 3"}}
    start("failed", chain(node("record.update", not_there_yet), DONE))

    answered = node("wait", {"for": "90d", "reply": True}, next={"reply": "n3"})
    runwell.publish(on_email(node("email.reply", {"text": "Which one?"}), answered, DONE), "reply")
    post.push(email("Invoice for zebras", files=[("invoice.pdf", bytes(range(256)))]))
    post.send_due()
    runwell.pass_time(seconds=1)
    start("unsent", chain(send()))

    signed = node("trigger.webhook", {"provider": "github", "connection": "github"})
    runwell.publish(chain(DONE, trigger=signed), "hook")
    delivery = sign("github", "a signing secret", b"{}")
    client.post(runwell.hook("hook"), data=b"{}", headers=delivery, content_type="application/json")
    runwell.publish(chain(DONE, trigger=node("trigger.webhook")), "paused")
    pause(runwell.member, "paused")
    client.post(runwell.hook("paused"), json={})
    runwell.publish(chain(DONE, trigger=node("trigger.schedule", {"every": "5d"})), "schedule")

    estate.rule(
        action("task", {"title": "Greet {{ record.number }}", "assign": "admin"}), slug="rule"
    )
    estate.book(unit="Süd 1", amount="1250.50", due="2031-02-03")
    estate.work()

    with Remote() as remote:
        remote.answer("/backoff", Reply(500))
        remote.answer("/quota", Reply(429, headers={"Retry-After": "3600"}))
        for slug in ("backoff", "quota"):
            start(
                slug,
                chain(node("http", {"url": f"{remote.url}/{slug}"}, on_error="continue"), DONE),
            )
        runwell.work()

    start("leased", chain(DONE))
    Hand().claim()
    start("queued", chain(DONE))
    estate.book(unit="Nord 2")  # its event is still in the outbox
    return {
        "password": PASSWORD,
        "bearer": runwell.bearer(),
        "hook": urlsplit(runwell.hook("hook")).path,
        "delivery": delivery,
    }


_HALF_REACHED_JOIN = {
    "start": node("trigger.manual", next=["quick", "slow"]),
    "quick": set_(n=1) | {"next": "join"},
    "slow": node("wait", {"for": "1d"}, next="join"),
    "join": DONE,
}
_JOIN_BEHIND_AN_APPROVAL = {
    "start": node("trigger.manual", next=["ask", "load"]),
    "ask": node("approval", {"title": "Ship?", "expires": "90d"}, next={"approved": "join"}),
    "load": set_(n=1) | {"next": "join"},
    "join": DONE | {"join": "all"},
}

if __name__ == "__main__":
    app = create_app()
    with app.app_context():
        migrate()
        admin = add_member("ada@example.com", "admin")
        with transaction():
            set_password(admin, PASSWORD)
        print(json.dumps(park(Driver(admin), IsolatedClient(app, app.response_class)), indent=2))
