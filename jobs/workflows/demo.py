"""The example workflows, with real runs, so that a new instance has something to read."""

from pathlib import Path
from typing import Any

from sqlalchemy import select
from werkzeug import Request

from jobs.accounts.permissions import require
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
from models.values import dumps
from models.workflow import Workflow

EXAMPLES = Path(__file__).parents[2] / "examples"


def load_demo() -> None:
    """Into the first admin's organisation, and only ever once."""
    admins = select(Member).filter_by(role="admin", active=True).order_by(Member.id)
    admin = db.session.scalar(admins.limit(1))
    if admin is None or admin.organisation.demo_loaded_at:
        return
    for path in sorted(EXAMPLES.glob("*.yaml")):
        if find_workflow(admin.organisation_id, path.stem) is None:
            _load_example(admin, path)
    with transaction():
        admin.organisation.demo_loaded_at = clock.now()


def demo_workflows(member: Member) -> list[Workflow]:
    return list(db.session.scalars(Workflow.within(member.organisation_id).filter_by(demo=True)))


def remove_demo(member: Member) -> None:
    """An example that someone has edited stays."""
    require(member, Permission.PUBLISH_WORKFLOWS)
    for slug in [workflow.slug for workflow in demo_workflows(member)]:
        delete_workflow(member, slug)


def _load_example(admin: Member, path: Path) -> None:
    with transaction():
        workflow, _ = save_draft(admin, path.stem, path.read_text(encoding="utf-8"))
        publish(admin, path.stem)
        workflow.demo = True
    samples = EXAMPLES / "samples" / path.name
    for sample in read_source(samples.read_text("utf-8")).document if samples.exists() else ():
        _send(admin, workflow, sample)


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
