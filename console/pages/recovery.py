"""Retry, Replay and Cancel."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from console.pages.access import current_member
from console.pages.addresses import next_or
from console.pages.forms import reporting
from jobs.accounts.permissions import require
from jobs.engine.history import get_run
from jobs.recovery import cancel, replay, retry
from jobs.recovery.review import interrupted_steps
from jobs.refusals import Conflict
from models.role import Permission
from models.run import Run

page = Blueprint("recovery", __name__, url_prefix="/runs/<row:run_id>")

# More than this, and a person checks the other side as a whole instead of step by step.
_MOST_INTERRUPTED = 10


@page.errorhandler(Conflict)
def refused(conflict: Conflict) -> ResponseReturnValue:
    flash(conflict.message, "bad")
    return redirect(next_or(_page_of((request.view_args or {})["run_id"])))


@page.get("/retry")
def offer_retry(run_id: int) -> ResponseReturnValue:
    run = _managed(run_id)
    back = next_or(_page_of(run_id))
    return render_template("runs/retry.html", run=run, back=back, **_retry_offer(run))


@page.post("/retry")
def submit_retry(run_id: int) -> ResponseReturnValue:
    """A bare Retry button acts at once, unless there is something to choose or to know first."""
    run, version = _managed(run_id), request.form.get("version")
    if version not in ("same", "newest"):
        offer = _retry_offer(run)
        if offer["plan"].newest or offer["plan"].run.id != run.id or offer["interrupted"]:
            return redirect(url_for(".offer_retry", run_id=run_id, next=next_or("") or None))
    reopened = retry.retry(current_member(), run_id, newest=version == "newest")
    if run.workflow.is_rule:
        flash("Retry queued; the run resumes at the first action that did not finish.")
    else:
        flash(f"Run {reopened} is carrying on from where it failed.")
    return redirect(next_or(_page_of(reopened)))


@page.get("/replay")
def offer_replay(run_id: int) -> ResponseReturnValue:
    run = _managed(run_id)
    preview = replay.preview_replay(current_member(), run_id)
    return render_template("runs/replay.html", run=run, preview=preview)


@page.post("/replay")
def submit_replay(run_id: int) -> ResponseReturnValue:
    return redirect(_page_of(replay.replay(current_member(), run_id)))


@page.post("/cancel")
def submit_cancel(run_id: int) -> ResponseReturnValue:
    with reporting(f"Run {run_id} is cancelled."):
        cancel.cancel(current_member(), run_id)
    return redirect(next_or(_page_of(run_id)))


def _managed(run_id: int) -> Run:
    require(current_member(), Permission.MANAGE_RUNS)
    return get_run(current_member(), run_id)


def _retry_offer(run: Run) -> dict[str, Any]:
    plan = retry.plan_retry(current_member(), run.id)
    return {"plan": plan, "interrupted": interrupted_steps(plan.run, _MOST_INTERRUPTED)}


def _page_of(run_id: int) -> str:
    return url_for("pages.runs.show", run_id=run_id)
