"""The workflows that run through a storm, and what each input should come to.

Each call names its input and its step, reads the clock, and quotes the receipts that the steps
before it were given. So the receiver's log alone shows which attempt each run went on from.
"""

from dataclasses import dataclass, field

from tests.support.driver import chain, node
from tests.support.post import ADDRESS

ACCOUNTS = 2
LINES = 3
ONCE = "charge"  # the step with `idempotent: false`
REPEATABLE = ("enter", "leave", "tick", "quote", "file")  # those with `idempotent: true`
REFUSED_ONCE = "file 0"  # so that its run awaits a Retry, while retention comes for it
# Not those that hear email, since each version takes an email once.
REPUBLISHED = ("order", "entry", "job-made", "quote", "invoice", "clock", "batch", "news")


@dataclass(frozen=True)
class Outcome:
    verdicts: dict  # by workflow
    steps: set = field(default_factory=set)
    is_mailed: bool = False


def is_wanted(ref):
    """Decides conditions and approvals."""
    return number_of(ref) % 4 != 0


def number_of(ref):
    return int(ref.partition("-")[2])


def outcome_of(ref, is_finished=True):
    """A job is not finished if its sender never heard that it was made."""
    wanted = is_wanted(ref)
    if_wanted = "started" if wanted else "condition_false"
    match ref.partition("-")[0]:
        case "order":
            steps = {"open", "quote", "close", *(f"ship {line}" for line in range(LINES))}
            started = Outcome({"order": "started", "quote": "started"}, steps)
            return started if wanted else Outcome({"order": if_wanted})
        case "invoice":
            steps = {"issue", "accept" if wanted else "refuse"}
            return Outcome({"invoice": "started"}, steps, is_mailed=wanted)
        case "entry":
            return Outcome({"entry": "started"}, {"enter", "leave"})
        case "card":
            return Outcome({"card": "started"}, {ONCE})
        case "job":
            verdicts = {"job-made": "started", "job-wanted": if_wanted}
            verdicts |= {"job-done": "started"} if is_finished else {}
            started = (slug for slug, verdict in verdicts.items() if verdict == "started")
            return Outcome(verdicts, {slug.removeprefix("job-") for slug in started})
        case "batch":
            steps = {f"{step} {line}" for step in ("pack", "label") for line in range(LINES)}
            return Outcome({"batch": "started"}, steps)
        case "memo":
            return Outcome({}, {f"file {line}" for line in range(LINES)})
        case "news":
            return Outcome({"news": "started"}, {"heard"})
        case "letter":
            return Outcome({"letter-reply": "started", "letter-log": "started"}, {"log"}, True)


def set_up(api, url, receivers, neighbours, imap):
    """Returns the webhooks' addresses, by workflow."""
    servers = {"imap": imap.settings(), "smtp": receivers.smtp.settings(), "per_minute": 6000}
    api.call("PUT", "/connections/inbox", {"type": "mailbox", "address": ADDRESS, **servers})
    fields = [
        {"name": "ref"},
        {"name": "wanted", "type": "boolean"},
        {"name": "done", "type": "boolean", "default": False},
        {"name": "count", "type": "number", "default": 0},
    ]
    api.call("PUT", "/record-types/job", {"name": "Job", "fields": fields})
    documents = _documents(url) | neighbours.documents()
    published = {
        slug: api.publish(slug, document | {"name": slug}) for slug, document in documents.items()
    }
    return {slug: each["webhooks"].get("start") for slug, each in published.items()}


def _documents(url):
    def call(step, *after, ref="trigger.body.ref", at="{{ now }}", **options):
        body = {"ref": f"{{{{ {ref} }}}}", "step": step, "run": "{{ run.id }}", "at": at}
        body["after"] = [f"{{{{ data.{earlier}.body.receipt }}}}" for earlier in after]
        settings = {"url": url, "json": body}
        if step == ONCE or step.split()[0] in REPEATABLE:
            settings["idempotent"] = step != ONCE
        # Longer than a fault holds a call, and shorter than the default, to save waiting.
        return node("http", settings, timeout="6s", **options)

    def loop(items, body):
        return node("loop", {"items": items}, next={"each": body})

    def hook(**settings):
        return node("trigger.webhook", {"delivery_id": "{{ trigger.body.ref }}", **settings})

    def rule(step, *before, ref="record.ref", **trigger):
        return {"rule": trigger | {"actions": [*before, call(step, ref=ref)]}}

    ref, subject = "{{ trigger.body.ref }}", "trigger.email.subject"
    on_email = node("trigger.email", {"mailbox": "inbox"})
    order = {
        "start": hook(condition="trigger.body.wanted") | {"next": "open"},
        "open": call("open", next=["lines", "price", "rest"]),
        "lines": node(
            "loop", {"items": "trigger.body.lines"}, next={"each": "ship", "done": "close"}
        ),
        "ship": call("ship {{ item }}", "open"),
        "price": node("call", {"workflow": "quote", "input": {"ref": ref}}, next="close"),
        "rest": node("wait", {"for": "300ms"}, next="close"),
        "close": call("close", "open", "price.output.n1"),
    }
    receipt = {"mailbox": "inbox", "to": f"{ref}@customer.example", "subject": ref, "text": ref}
    invoice = {
        "start": hook() | {"next": "issue"},
        "issue": call("issue", next="paid"),
        "paid": node("wait", {"signal": ref}, next="check"),
        "check": node("approval", {"title": ref}, next={"approved": "mail", "rejected": "refuse"}),
        "mail": node("email.send", receipt, next="accept"),
        "accept": call("accept", "issue"),
        "refuse": call("refuse", "issue"),
    }
    label = {"workflow": "label", "input": {"ref": ref, "line": "{{ item }}"}}
    batch = {
        "start": hook() | {"next": "lines"},
        "lines": loop("trigger.body.lines", "pack"),
        "pack": call("pack {{ item }}", next="rest"),
        "rest": node("wait", {"for": "{{ item * 200 + 1 }}ms"}, next="label"),
        "label": node("call", label),
    }
    memo = {
        "start": node("trigger.manual", next="lines"),
        "lines": loop(list(range(LINES)), "file"),
        # With no clock in it, a Retry after the refusal keeps the key.
        "file": call("file {{ item }}", ref="trigger.input.ref", at=None),
    }
    count = node("record.update", {"fields": {"count": "{{ record.count + 1 }}"}})
    task = node("task", {"title": "{{ record.ref }}"})
    return {
        "quote": chain(call("quote", ref="trigger.input.ref"), trigger=node("trigger.called")),
        "label": chain(
            call("label {{ trigger.input.line }}", ref="trigger.input.ref"),
            trigger=node("trigger.called"),
        ),
        "batch": {"nodes": batch},
        "memo": {"nodes": memo, "keep_runs": "1s"},
        "order": {"nodes": order},
        "invoice": {"nodes": invoice},
        "entry": chain(
            call("enter"),
            node("wait", {"for": "100ms"}),
            call("leave", "n1"),
            trigger=hook(),
            concurrency={"limit": 1, "key": "{{ trigger.body.account }}"},
        ),
        "card": chain(call(ONCE), trigger=hook()),
        "job-made": rule("made", count, task, record="job", when="created"),
        "job-wanted": rule("wanted", record="job", when="created", condition="record.wanted"),
        "job-done": rule("done", record="job", when="updated", watch=["done"]),
        "news": rule("heard", ref="trigger.details.ref", when="event", event="news"),
        "letter-reply": chain(node("email.reply", {"text": "Thank you."}), trigger=on_email),
        "letter-log": chain(call("log", ref=subject), trigger=on_email),
        "clock": chain(
            call("tick", ref="trigger.planned_at"),
            trigger=node("trigger.schedule", {"every": "2s", "missed": "all"}),
        ),
    }
