"""What there is to judge: the senders' records, the receivers' logs, and what Runwell stored."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import func, select, text
from sqlalchemy.exc import DBAPIError

from models.run import UNFINISHED
from models.sending import UNSENT
from models.tables import (
    emails,
    events,
    failed_attempts,
    records,
    runs,
    sendings,
    steps,
    tasks,
    verdicts,
    versions,
    workflows,
)
from models.values import dumps
from tests.support.chaos import neighbours
from tests.support.chaos.receivers import Receivers
from tests.support.chaos.senders import INPUTS, Senders

_REF = re.compile(rf"\b(?:{'|'.join(INPUTS)})-\d+\b")
_CHECK_POSTGRESQL = """
    SELECT msg FROM pg_class, verify_heapam(oid)
    WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
    UNION ALL
    SELECT bt_index_check(c.oid, true)::text FROM pg_class c JOIN pg_am a ON a.oid = c.relam
    WHERE relkind = 'i' AND amname = 'btree' AND relnamespace = 'public'::regnamespace
"""


@dataclass
class Evidence:
    senders: Senders
    receivers: Receivers
    died: list  # machines that ended with nobody having killed them
    peak_bytes: int  # of any one process of a worker
    left_beside_hanging: dict  # what was `outstanding` when the hanging calls were answered
    left: dict  # and at the end
    damage: list
    refs: dict  # the input of each event; None for a scheduled time
    events: list
    verdicts: list
    runs: list
    steps: list
    sendings: list
    records: list
    tasks: list
    failed_attempts: list
    versions: list

    @cached_property
    def inputs(self):
        """One whose sender never had an answer counts if anything came of it."""
        known = {*self.refs.values(), *(record.fields["ref"] for record in self.records)}
        known |= {call.ref for call in self.receivers.calls}
        return sorted(self.senders.accepted | (self.senders.in_doubt & known))

    @cached_property
    def run(self):
        return {run.id: run for run in self.runs}

    @cached_property
    def calls_by_step(self):
        return grouped(self.receivers.calls, lambda call: (call.ref, call.step))

    @cached_property
    def settled(self):
        """Each step that called, by the receipt that it holds."""
        answered = (s for s in self.steps if s.status == "succeeded" and s.input and s.data)
        return {s.data["body"]["receipt"]: s for s in answered if "json" in s.input}

    def root_of(self, run):
        return self.root_of(self.run[run.parent_id]) if run.parent_id else run

    def retries_of(self, run_id):
        return len(self.run[run_id].retries or ()) if run_id in self.run else 0

    def late_calls(self):
        """For each step that settled on an answer, how many of its calls came after that one."""
        for receipt, step in self.settled.items():
            call = self.receivers.calls[receipt]
            same = self.calls_by_step[call.ref, call.step] if step.reason is None else ()
            yield step, sum(each.receipt > receipt and each.run == step.run_id for each in same)

    def save(self, folder):
        """As a file of JSON lines for each table, and for what was seen from outside."""
        tables = "events verdicts runs steps sendings records tasks failed_attempts".split()
        files = {name: [row._asdict() for row in getattr(self, name)] for name in tables}
        files["calls"] = [vars(c) | {"body": c.body.decode()} for c in self.receivers.calls]
        files["resent"] = list(self.senders.recoverer.resent.items())
        for name, rows in files.items():
            lines = (json.dumps(row, default=str) + "\n" for row in rows)
            (folder / f"{name}.jsonl").write_text("".join(lines))


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def outstanding(connection, senders, but=()):
    """Counted in the order in which work moves, so that none slips between two counts."""

    def count(table, *conditions):
        return connection.scalar(select(func.count()).select_from(table).where(*conditions))

    def of(slugs):
        return runs.c.workflow_id.in_(select(workflows.c.id).where(workflows.c.slug.in_(slugs)))

    awaits_retry = (runs.c.status == "failed") & runs.c.parent_id.is_(None) & ~of(neighbours.RUNS)
    unanswered = senders.unanswered() + senders.cancelling()
    letters = sum(ref.startswith("letter") for ref in senders.accepted.copy())
    unended = runs.c.status.in_(UNFINISHED) | awaits_retry | of(["memo"])
    counts = {
        "requests": unanswered,
        "letters": max(letters - count(emails, ~emails.c.outgoing), 0),
        "events": count(events, events.c.status.not_in(["processed", "failed"])),
        "runs": count(runs, unended, ~of(but)),
        "steps": count(steps.join(runs), steps.c.finished_at.is_(None), ~of(but)),
        "sendings": count(sendings, sendings.c.status.in_(UNSENT)),
    }
    return {name: number for name, number in counts.items() if number}


def gather(site, senders, receivers, **noted):
    with site.api.database.connect() as connection:

        def rows(query):
            return connection.execute(query).all()

        stored = rows(select(events))
        return Evidence(
            senders,
            receivers,
            **noted,
            refs={event.id: _ref_in(dumps(event.payload)) for event in stored},
            events=stored,
            verdicts=rows(select(verdicts, workflows.c.slug).join(workflows)),
            runs=rows(select(runs, workflows.c.slug).join(workflows)),
            steps=rows(select(steps)),
            sendings=rows(select(sendings)),
            records=rows(select(records)),
            tasks=rows(select(tasks)),
            failed_attempts=rows(select(failed_attempts)),
            versions=rows(select(versions.c.number)),
            damage=_damage(connection),
        )


def _ref_in(payload):
    found = _REF.search(payload)
    return found and found[0]


def _damage(connection):
    """By the database's own checks."""
    try:
        if connection.dialect.name == "sqlite":
            found = connection.scalars(text("PRAGMA integrity_check")).all()
            found += connection.execute(text("PRAGMA foreign_key_check")).all()
            return [each for each in found if each != "ok"]
        connection.execute(text("CREATE EXTENSION amcheck"))
        return list(filter(None, connection.scalars(text(_CHECK_POSTGRESQL))))
    except DBAPIError as error:
        return [str(error.orig)]
