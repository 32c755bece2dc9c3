"""A listener is one trigger node of a workflow's published version."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, select

from jobs.engine.program import Program, program_of
from jobs.flow.expressions import Scope
from jobs.flow.graph import Node
from models import clock
from models.database import db
from models.tables import members, versions, workflows

PUBLISHED = (
    select(
        workflows.c.published_version_id,
        workflows.c.paused_at,
        versions.c.owner_id,
        members.c.language,
        members.c.timezone,
    )
    .join_from(workflows, versions, versions.c.id == workflows.c.published_version_id)
    .join(members, members.c.id == versions.c.owner_id)
)
_OF_WORKFLOW = PUBLISHED.where(workflows.c.id == bindparam("workflow_id"))


@dataclass(frozen=True, slots=True)
class Listener:
    program: Program
    node: Node
    paused: bool
    owner_id: int
    language: str
    timezone: str

    def scope(self, payload: dict[str, Any]) -> Scope:
        return Scope({"trigger": payload}, clock.now(), self.language, self.timezone)


def listeners_in(published: Any, trigger_type: str) -> dict[str, Listener]:
    """By node, from a row of `PUBLISHED`."""
    if published is None:
        return {}
    program = program_of(published.published_version_id)
    owner = published.owner_id, published.language, published.timezone
    return {
        node.name: Listener(program, node, published.paused_at is not None, *owner)
        for node in program.graph.listening(trigger_type)
    }


def listeners_of(workflow_id: int, trigger_type: str) -> dict[str, Listener]:
    published = db.session.execute(_OF_WORKFLOW, {"workflow_id": workflow_id}).first()
    return listeners_in(published, trigger_type)
