"""A workflow's draft beside its graph. Saving answers in place, so nothing typed is ever lost."""

from typing import Any

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from console.pages.access import current_member
from console.pages.showing.drawing import draw
from console.pages.showing.schedules import schedules_in_draft
from jobs.accounts.permissions import require
from jobs.refusals import Conflict
from jobs.workflows.drafts import check_source, save_draft
from jobs.workflows.library import get_workflow, webhook_urls
from jobs.workflows.publishing import FaultyWorkflow, publish
from models.role import Permission
from models.workflow import Workflow

page = Blueprint("editor", __name__, url_prefix="/workflows/<slug>")

_UNKNOWN_REVISION = -1  # matches no draft, so a form without one overwrites nothing


@page.get("/editor")
def show(slug: str) -> ResponseReturnValue:
    workflow = get_workflow(current_member(), slug)
    return _render(workflow, workflow.draft, workflow.draft_revision)


@page.post("/editor")
def submit(slug: str) -> ResponseReturnValue:
    member, form = current_member(), request.form
    workflow = get_workflow(member, slug)
    source = form.get("source", workflow.draft)
    revision = posted_revision()
    try:
        if "source" in form:  # a member who may only publish sends none
            revision = save_draft(member, slug, source, revision=revision)[0].draft_revision
        if "publish" in form:
            flash(f"Version {publish(member, slug, revision=revision).number} is published.")
        elif "source" in form:
            flash("Draft saved.")
    except Conflict as conflict:
        return _render(workflow, source, revision, conflict=conflict), 409
    except FaultyWorkflow:
        flash("The draft is saved, but not published. Mend its faults first.", "bad")
        return _render(workflow, source, revision), 422
    return _render(workflow, source, revision)


@page.post("/check")
def check(slug: str) -> ResponseReturnValue:
    workflow = get_workflow(current_member(), slug)
    require(current_member(), Permission.EDIT_WORKFLOWS)
    checked = _checked(workflow, request.form.get("source", ""))
    return render_template("workflows/preview.html", **checked)


def posted_revision() -> int:
    """After a conflict, the button that overwrites carries the revision that it has shown."""
    form = request.form
    return form.get("overwrite" if "overwrite" in form else "revision", _UNKNOWN_REVISION, int)


def _checked(workflow: Workflow, source: str) -> dict[str, Any]:
    checked = check_source(source, workflow.organisation_id, [workflow.slug])
    return {
        "faults": checked.faults,
        "drawing": draw(checked.graph, faults=checked.faults),
        "schedules": schedules_in_draft(workflow, checked.graph),
    }


def _render(
    workflow: Workflow, source: str, revision: int, conflict: Conflict | None = None
) -> str:
    return render_template(
        "workflows/editor.html",
        workflow=workflow,
        source=source,
        revision=revision,
        conflict=conflict,
        webhooks=webhook_urls(workflow),
        **_checked(workflow, source),
    )
