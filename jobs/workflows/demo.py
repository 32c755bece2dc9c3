"""The example workflows, with real runs, so that a new instance has something to read."""

from pathlib import Path
from typing import Any

from sqlalchemy import delete, select
from werkzeug import Request

from jobs.accounts.permissions import require
from jobs.engine.program import program_of
from jobs.flow.source import read_source
from jobs.triggers.manual import start_manually
from jobs.triggers.webhook import receive
from jobs.workflows.drafts import save_draft
from jobs.workflows.library import find_workflow, webhooks_of
from jobs.workflows.publishing import publish
from jobs.workflows.removal import delete_workflow
from models import clock
from models.database import db, transaction
from models.member import Member
from models.role import Permission
from models.run import Run
from models.signal import Signal
from models.values import dumps
from models.workflow import Workflow

EXAMPLES = Path(__file__).parents[2] / "examples"


def load_demo() -> None:
    """Into the first admin's organisation, and only ever once."""
    admins = select(Member).filter_by(role="admin", active=True).order_by(Member.id)
    admin = db.session.scalar(admins.limit(1))
    if admin is None or admin.organisation.demo_loaded_at:
        return
    paths = sorted(EXAMPLES.glob("*.yaml"))
    new = [path for path in paths if find_workflow(admin.organisation_id, path.stem) is None]
    # All are published before any runs, since one calls another.
    with transaction():
        workflows = [_publish(admin, path, [each.stem for each in paths]) for path in new]
    for workflow in workflows:
        for sample in _samples(workflow.slug):
            _send(admin, workflow, sample)
    with transaction():
        admin.organisation.demo_loaded_at = clock.now()


def demo_workflows(member: Member) -> list[Workflow]:
    return list(db.session.scalars(Workflow.within(member.organisation_id).filter_by(demo=True)))


def remove_demo(member: Member) -> None:
    """An example that someone has edited stays, and so does one that their workflows call."""
    require(member, Permission.PUBLISH_WORKFLOWS)
    with transaction() as connection:
        called = _called_by_their_own(member)
        for workflow in demo_workflows(member):
            workflow.demo = workflow.slug not in called
        leaving = {each.id: each.slug for each in demo_workflows(member) if each.demo}
        senders = select(Run.id).where(Run.workflow_id.in_(leaving), Run.position.is_(None))
        sent = delete(Signal).filter_by(organisation_id=member.organisation_id)
        connection.execute(sent.where(Signal.sent_by_run_id.in_(senders)))
    for slug in leaving.values():
        delete_workflow(member, slug)


def _called_by_their_own(member: Member) -> set[str]:
    own = db.session.scalars(Workflow.within(member.organisation_id).filter_by(demo=False))
    return {
        str(node.spec.settings.get("workflow"))
        for workflow in own
        if workflow.published_version_id
        for node in program_of(workflow.published_version_id).graph.nodes.values()
        if node.type.name == "call"
    }


def _publish(admin: Member, path: Path, together_with: list[str]) -> Workflow:
    workflow, _ = save_draft(admin, path.stem, path.read_text(encoding="utf-8"))
    publish(admin, path.stem, together_with=together_with)
    workflow.demo = True
    return workflow


def _samples(slug: str) -> Any:
    path = EXAMPLES / "samples" / f"{slug}.yaml"
    return read_source(path.read_text("utf-8")).document if path.exists() else []


def _send(admin: Member, workflow: Workflow, sample: dict[str, Any]) -> None:
    if "input" in sample:
        start_manually(admin, workflow, [sample["input"]])
        return
    request = Request.from_values(
        method="POST",
        data=dumps(sample["body"]),
        content_type="application/json",
        headers=sample.get("headers"),
    )
    receive(webhooks_of(workflow)[0].token, request)
