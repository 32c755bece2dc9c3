"""Which pollers exist, and which process holds each."""

import secrets
from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import delete, select, update

from jobs import bell
from jobs.flow.graph import Graph
from models import clock
from models.connection import StoredConnection
from models.database import db, transaction
from models.poller import Poller, SourceKind
from models.settings import settings
from models.workflow import Workflow

Hold = tuple[int, int]  # a poller's id, and the token of the lease on it


def keep_pollers(workflow: Workflow, graph: Graph) -> None:
    """At publishing. A trigger keeps its cursor, even when it is renamed or its table is."""
    owned = Poller.within(workflow.organisation_id).filter_by(workflow_id=workflow.id)
    spare = {each.node: each for each in db.session.scalars(owned.with_for_update())}
    triggers = [node for node in graph.listening() if hasattr(node.settings.fixed, "polls")]
    kept = {node.name: spare.pop(node.name, None) for node in triggers}
    for node in triggers:
        kind, realm, subject = node.settings.fixed.polls
        renamed = (name for name, it in spare.items() if (it.realm, it.subject) == (realm, subject))
        poller = kept[node.name] or spare.pop(next(renamed, None), None) or Poller()
        poller.organisation_id, poller.workflow_id = workflow.organisation_id, workflow.id
        poller.node, poller.connection_slug = node.name, node.settings.fixed.connection
        poller.kind, poller.realm, poller.subject = kind, realm, subject
        # A poll under way is cut off, and carries on from its cursor under the new settings.
        poller.lease, poller.due_at = None, clock.now()
        db.session.add(poller)
        bell.ring(bell.POLLS)
    for removed in spare.values():
        db.session.delete(removed)


def keep_outbox_pollers() -> None:
    """One for each connection that names an outbox table, begun afresh when that is saved again."""
    both = (
        select(StoredConnection, Poller)
        .outerjoin(Poller, Poller.connection_id == StoredConnection.id)
        .where((StoredConnection.type == "postgresql") | Poller.id.is_not(None))
    )
    for stored, poller in db.session.execute(both).all():
        table = stored.settings.get("outbox_table")
        if poller.created_at == stored.updated_at if poller else not table:
            continue
        with transaction() as connection:
            locked = select(StoredConnection.id).filter_by(id=stored.id).with_for_update()
            if connection.scalar(locked):
                connection.execute(delete(Poller).filter_by(connection_id=stored.id))
                if table:
                    db.session.add(_outbox_poller(stored, table))


def _outbox_poller(stored: StoredConnection, table: str) -> Poller:
    return Poller(
        organisation_id=stored.organisation_id,
        kind=SourceKind.OUTBOX_TABLE,
        connection_id=stored.id,
        connection_slug=stored.slug,
        realm=stored.settings["database"],
        subject=table,
        due_at=clock.now(),
        created_at=stored.updated_at,
    )


def pollers_of(organisation_id: int) -> Sequence[Poller]:
    return db.session.scalars(Poller.within(organisation_id).order_by(Poller.id)).all()


def claim_due(at_most: int) -> list[Hold]:
    due = select(Poller.id).where(Poller.due_at <= clock.now()).order_by(Poller.due_at)
    if at_most <= 0 or not db.session.scalar(due.limit(1)):
        return []
    with transaction() as connection:
        unlocked = due.limit(at_most).with_for_update(skip_locked=True, key_share=True)
        holds = [(each, secrets.randbits(62)) for each in connection.scalars(unlocked)]
        for poller_id, lease in holds:
            claim = update(Poller).filter_by(id=poller_id)
            connection.execute(claim.values(lease=lease, due_at=clock.now() + _lease()))
    return holds


def renew(holds: Collection[Hold]) -> None:
    _move(holds, due_at=clock.now() + _lease())


def release(holds: Collection[Hold]) -> None:
    _move(holds, due_at=clock.now(), lease=None)


def _move(holds: Collection[Hold], **columns: object) -> None:
    if holds:
        held = update(Poller).where(Poller.lease.in_([lease for _, lease in holds]))
        with transaction() as connection:
            connection.execute(held.values(columns))


def _lease() -> timedelta:
    return timedelta(seconds=settings().lease_seconds)
