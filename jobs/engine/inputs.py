"""Loads what claimed steps read, and no more, in a few statements for the whole batch."""

from collections.abc import Sequence

from sqlalchemy import func, select

from jobs.engine.lease import Claim
from models.bulk import Bulk, matching
from models.database import db
from models.tables import connections, events, large_data, steps

_payloads = Bulk(
    events,
    ["id"],
    lambda rows: select(events.c.id, events.c.payload).where(matching(events, rows, "id")),
)
_step_data = Bulk(
    steps,
    ["run_id", "node"],
    lambda rows: (
        select(steps.c.run_id, steps.c.node, func.coalesce(large_data.c.data, steps.c.data))
        .join_from(rows, steps, matching(steps, rows, "run_id", "node"))
        .outerjoin(large_data, matching(large_data, rows, "run_id", "node"))
    ),
)
_connections = Bulk(
    connections,
    ["organisation_id", "slug"],
    lambda rows: select(connections).where(matching(connections, rows, "organisation_id", "slug")),
)


def load_inputs(claims: Sequence[Claim]) -> None:
    _load_triggers(claims)
    _load_data(claims)
    _load_connections(claims)


def _load_triggers(claims: Sequence[Claim]) -> None:
    lacking = [claim for claim in claims if claim.trigger is None and claim.needs.trigger]
    if lacking:
        wanted = ({"id": event_id} for event_id in {claim.run.event_id for claim in lacking})
        payloads = dict(_payloads(db.session.connection(), wanted))
        for claim in lacking:
            claim.trigger = payloads.get(claim.run.event_id)


def _load_data(claims: Sequence[Claim]) -> None:
    lacking = [(c, node) for c in claims for node in c.needs.nodes if node not in c.data]
    if lacking:
        keys = {(claim.run.id, node) for claim, node in lacking}
        rows = _step_data(
            db.session.connection(), ({"run_id": run_id, "node": node} for run_id, node in keys)
        )
        found = {(run_id, node): data for run_id, node, data in rows if data is not None}
        for claim, node in lacking:
            if (claim.run.id, node) in found:
                claim.data[node] = found[claim.run.id, node]


def _load_connections(claims: Sequence[Claim]) -> None:
    wanted = {
        claim: (claim.program.organisation_id, slug)
        for claim in claims
        if (slug := claim.node.connection_slug)
    }
    if wanted:
        keys = ({"organisation_id": id, "slug": slug} for id, slug in set(wanted.values()))
        found = {
            (row.organisation_id, row.slug): row
            for row in _connections(db.session.connection(), keys)
        }
        for claim, key in wanted.items():
            claim.connection = found.get(key)
