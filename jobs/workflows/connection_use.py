"""What uses a connection, and deleting one that nothing uses."""

from sqlalchemy import select

from jobs.accounts.audit import audit
from jobs.connectors.connections import get_connection
from jobs.engine.program import program_of
from jobs.refusals import Conflict
from models.alert import AlertChannel
from models.audit import Act
from models.database import db, transaction
from models.mailbox import Mailbox
from models.member import Member
from models.sending import UNSENT, Sending
from models.workflow import Workflow


def workflows_using(organisation_id: int, connection_slug: str) -> list[Workflow]:
    return [
        workflow
        for workflow in db.session.scalars(Workflow.within(organisation_id).order_by(Workflow.name))
        if workflow.published_version_id
        and any(
            connection_slug in (node.connection_slug, node.spec.settings.get("mailbox"))
            for node in program_of(workflow.published_version_id).graph.nodes.values()
        )
    ]


def delete_connection(member: Member, slug: str) -> None:
    with transaction():
        stored = get_connection(member, slug)
        if users := workflows_using(member.organisation_id, slug):
            names = ", ".join(workflow.name for workflow in users)
            raise Conflict("connection_in_use", f"Published workflows still use it: {names}.")
        if db.session.scalar(
            AlertChannel.within(member.organisation_id).filter_by(connection=slug)
        ):
            raise Conflict("connection_in_use", "An alert channel still sends through it.")
        unsent = (
            select(Sending.id)
            .join(Mailbox)
            .where(Mailbox.connection_id == stored.id, Sending.status.in_(UNSENT))
        )
        if db.session.scalar(unsent.limit(1)):
            raise Conflict(
                "connection_in_use", "It still has mail to send. Let that go, or discard it."
            )
        db.session.delete(stored)
        audit(member, Act.CONNECTION_DELETED, slug)
