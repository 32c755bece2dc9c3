"""Retry, Replay and Cancel."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from console.api.inputs import Body, Nothing
from console.api.routing import Routes
from jobs.accounts.repeats import Repeatable, once
from jobs.recovery.cancel import cancel
from jobs.recovery.replay import ReplayPreview, preview_replay, replay
from jobs.recovery.retry import retry
from models.member import Member

routes = Routes()


class RetryChoice(Body):
    version: Literal["same", "newest"] = Field(
        "same", description="`newest` is refused with 409 unless the finished steps fit it."
    )


@dataclass
class RunId:
    id: int


@routes("POST", "/runs/<id:run_id>/retry")
def retry_run(member: Member, run_id: int, body: RetryChoice) -> RunId:
    """Carry a failed run on from where it stopped

    Gives the run that was reopened: an ancestor, if the failure had spread to it.
    """
    return RunId(retry(member, run_id, newest=body.version == "newest"))


@routes("GET", "/runs/<id:run_id>/replay")
def get_replay_preview(member: Member, run_id: int) -> ReplayPreview:
    """See what a replay would send again"""
    return preview_replay(member, run_id)


@routes("POST", "/runs/<id:run_id>/replay")
def replay_run(member: Member, run_id: int, body: Nothing, key: Repeatable | None) -> RunId:
    """Start a new run on the same input

    It has new idempotency keys, so everything is sent again. Gives the new run.
    """
    return RunId(*once(member, key, lambda: [replay(member, run_id)]))


@routes("POST", "/runs/<id:run_id>/cancel")
def cancel_run(member: Member, run_id: int, body: Nothing) -> RunId:
    """Cancel an unfinished run, with its children and approvals"""
    return RunId(cancel(member, run_id))
