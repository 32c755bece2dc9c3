"""Loads what claimed steps read, and no more, in a few statements for the whole batch."""

from collections.abc import Iterable, Sequence
from typing import Any

from cachetools import TTLCache
from sqlalchemy import Table, func, select

from jobs.engine import acting
from jobs.engine.lease import FAILS_AT_TAKEOVER, Claim
from jobs.engine.waiting.report import report_on_children
from jobs.flow.endings import ChildrenEnded, Signalled
from models.bulk import Bulk, matching
from models.database import db
from models.tables import (
    connections,
    events,
    failed_attempts,
    large_data,
    loop_items,
    signals,
    steps,
)

Key = tuple[Any, ...]

# Every iteration of a loop may read the same large list. Reading it back for each would make a
# loop's cost grow with the square of its length.
shared_by_iterations: TTLCache[Key, Any] = TTLCache(maxsize=32, ttl=10)


class _Lookup:
    """Finds rows of one table by key, and gives the last column selected."""

    def __init__(self, table: Table, keys: Sequence[str], value: Any) -> None:
        self._keys = keys
        self._find = Bulk(
            table, keys, lambda rows: select(*rows.c, value).where(matching(table, rows, *keys))
        )

    def __call__(self, keys: Iterable[Key]) -> dict[Key, Any]:
        rows = [dict(zip(self._keys, key, strict=True)) for key in set(keys)]
        found = self._find(db.session.connection(), rows) if rows else ()
        return {tuple(row[:-1]): row[-1] for row in found}


_whole = select(large_data.c.data).where(matching(large_data, steps, "run_id", "node"))
_payloads = _Lookup(events, ["id"], events.c.payload)
_step_data = _Lookup(
    steps, ["run_id", "node"], func.coalesce(_whole.scalar_subquery(), steps.c.data)
)
_signal_payloads = _Lookup(signals, ["id"], signals.c.payload)
_items = _Lookup(loop_items, ["run_id", "node", "position"], loop_items.c.value)
_connections = Bulk(
    connections,
    ["organisation_id", "slug"],
    lambda rows: select(connections).where(matching(connections, rows, "organisation_id", "slug")),
)


def load_inputs(claims: Sequence[Claim]) -> None:
    shared_by_iterations.expire()
    # Loading may be what kills workers, and a step that is about to fail for that needs nothing.
    claims = [claim for claim in claims if claim.takeovers < FAILS_AT_TAKEOVER]
    starting = [claim for claim in claims if claim.ending is None]
    _load_triggers(starting)
    _load_data(starting)
    _load_items(starting)
    load_connections(starting)
    acting.load_actors(starting)
    acting.load_run_records(starting)
    acting.load_templates(starting)
    _load_signals(claims)
    for claim in claims:
        if isinstance(claim.ending, ChildrenEnded):
            claim.ending = report_on_children(*claim.key)
        if claim.run.retries and claim.node.type.effect.does_io:
            claim.last_request = _last_request(claim)


def _load_triggers(claims: Sequence[Claim]) -> None:
    lacking = [claim for claim in claims if claim.trigger is None and claim.needs.trigger]
    shared = {(claim.run.event_id,) for claim in lacking if claim.run.outer_runs}
    found = _through_cache(_payloads, {(claim.run.event_id,) for claim in lacking}, shared)
    for claim in lacking:
        claim.trigger = found.get((claim.run.event_id,))


def _load_data(claims: Sequence[Claim]) -> None:
    lacking = [
        (claim, (_run_holding(claim, node), node))
        for claim in claims
        for node in claim.needs.nodes
        if node not in claim.data
    ]
    shared = {key for claim, key in lacking if key[0] != claim.run.id}
    found = _through_cache(_step_data, {key for _, key in lacking}, shared)
    for claim, key in lacking:
        if found.get(key) is not None:
            claim.data[key[1]] = found[key]


def _run_holding(claim: Claim, node: str) -> int:
    outer_runs = claim.run.outer_runs or {}
    return outer_runs.get(claim.program.graph.loop_of.get(node, ""), claim.run.id)


def _through_cache(lookup: _Lookup, keys: set[Key], shared: set[Key]) -> dict[Key, Any]:
    cached = {key: value for key in shared if (value := shared_by_iterations.get(key)) is not None}
    loaded = lookup(keys - cached.keys())
    # Nothing changes once written, except that a Retry replaces what a failed step left.
    lasting = [key for key in shared & loaded.keys() if loaded[key] and "error" not in loaded[key]]
    shared_by_iterations.update({key: loaded[key] for key in lasting})
    return cached | loaded


def _load_items(claims: Sequence[Claim]) -> None:
    wanted = {
        claim: (claim.run.parent_id, claim.run.parent_node, claim.run.position)
        for claim in claims
        if claim.item is None and claim.needs.item
    }
    found = _items(wanted.values())
    for claim, key in wanted.items():
        claim.item = found.get(key)


def _load_signals(claims: Sequence[Claim]) -> None:
    endings = [claim.ending for claim in claims if isinstance(claim.ending, Signalled)]
    payloads = _signal_payloads((ending.signal_id,) for ending in endings)
    for ending in endings:
        ending.payload = payloads.get((ending.signal_id,))


def load_connections(claims: Sequence[Claim]) -> None:
    wanted = {
        claim: (claim.program.organisation_id, slug)
        for claim in claims
        if (slug := claim.node.connection_slug)
    }
    if wanted:
        keys = ({"organisation_id": id, "slug": slug} for id, slug in set(wanted.values()))
        rows = _connections(db.session.connection(), keys)
        found = {(row.organisation_id, row.slug): row for row in rows}
        for claim, key in wanted.items():
            claim.connection = found.get(key)


def _last_request(claim: Claim) -> Any:
    return db.session.execute(
        select(failed_attempts.c.idempotency_key, failed_attempts.c.refused_request)
        .filter_by(run_id=claim.run.id, node=claim.node.name)
        .where(failed_attempts.c.idempotency_key.is_not(None))
        .order_by(failed_attempts.c.id.desc())
        .limit(1)
    ).first()
