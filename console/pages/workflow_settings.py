from datetime import timedelta

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from console.pages.access import current_member
from console.pages.forms import reporting
from jobs.flow.durations import duration_in_words
from jobs.triggers.schedule import upcoming
from jobs.workflows.library import get_workflow, webhook_urls
from jobs.workflows.overview import count_runs
from jobs.workflows.removal import delete_workflow
from models.settings import settings

page = Blueprint("workflow_settings", __name__, url_prefix="/workflows/<slug>")


@page.get("/settings")
def show(slug: str) -> ResponseReturnValue:
    workflow = get_workflow(current_member(), slug)
    kept = workflow.keep_runs_seconds
    return render_template(
        "workflows/settings.html",
        workflow=workflow,
        webhooks=webhook_urls(workflow),
        api_url=f"{settings().public_url}/api/v1/workflows/{workflow.slug}",
        schedules=upcoming(workflow),
        keep_runs=None if kept is None else duration_in_words(timedelta(seconds=kept)),
        runs=count_runs(workflow),
    )


@page.post("/delete")
def delete(slug: str) -> ResponseReturnValue:
    with reporting("Workflow deleted."):
        delete_workflow(current_member(), slug)
    return redirect(url_for("pages.workflows.index"))
