"""What there is to judge: the senders' records, the receivers' logs, and what Runwell stored."""

import re
from dataclasses import dataclass

from sqlalchemy import func, select, text
from sqlalchemy.exc import DBAPIError

from models.run import UNFINISHED
from models.sending import UNSENT
from models.tables import emails, events, records, runs, sendings, steps, tasks, verdicts, workflows
from models.values import dumps
from tests.support.chaos.receivers import Receivers
from tests.support.chaos.senders import KINDS, Senders

_REF = re.compile(rf"\b(?:{'|'.join(KINDS)})-\d+\b")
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
    damage: list
    refs: dict  # the input of each event; None for a scheduled time
    events: list
    verdicts: list
    runs: list
    steps: list
    sendings: list
    records: list
    tasks: list


def outstanding(site, senders):
    """Counted in the order in which work moves, so that none slips between two counts."""

    def count(table, *conditions):
        return site.api.ask(select(func.count()).select_from(table).where(*conditions))

    unanswered = senders.unanswered()
    letters = sum(ref.startswith("letter") for ref in senders.accepted.copy())
    return (
        unanswered,
        max(letters - count(emails, ~emails.c.outgoing), 0),
        count(events, events.c.status.not_in(["processed", "failed"])),
        count(runs, runs.c.status.in_(UNFINISHED)),
        count(sendings, sendings.c.status.in_(UNSENT)),
    )


def gather(site, senders, receivers, died):
    with site.api.database.connect() as connection:

        def rows(query):
            return connection.execute(query).all()

        stored = rows(select(events))
        return Evidence(
            senders,
            receivers,
            died,
            refs={event.id: _ref_in(dumps(event.payload)) for event in stored},
            events=stored,
            verdicts=rows(select(verdicts, workflows.c.slug).join(workflows)),
            runs=rows(select(runs)),
            steps=rows(select(steps)),
            sendings=rows(select(sendings)),
            records=rows(select(records)),
            tasks=rows(select(tasks)),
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
