"""A run's steps, as the API shows them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

from console.api.answers import Time, time_of
from jobs.engine import history
from models.run import Run
from models.step import MAX_INLINE_BYTES, Failure, Step, StepReason, StepStatus
from models.values import dumps


@dataclass
class StepFailure:
    code: str
    message: str
    hint: str | None
    node: str

    @classmethod
    def of(cls, failure: Failure) -> Self:
        return cls(failure["code"], failure["message"], failure["hint"], failure["node"])


@dataclass
class Attempt:
    attempt: int
    error: StepFailure
    failed_at: Time


@dataclass
class StepDetail:
    """`data` is null when `data_too_large`. The step's own `/data` then gives the whole."""

    node: str
    status: StepStatus
    reason: StepReason | None
    attempt: int
    port: str | None
    input: dict[str, Any] | None
    data: dict[str, Any] | None
    data_too_large: bool
    effects: list[dict[str, Any]]
    error: StepFailure | None
    failed_attempts: list[Attempt]
    started_at: Time | None
    finished_at: Time | None


def step_details(run: Run) -> list[StepDetail]:
    attempts = defaultdict(list)
    for failed in history.failed_attempts_of(run):
        error = StepFailure.of(failed.error)
        attempts[failed.node].append(Attempt(failed.attempt, error, time_of(failed.created_at)))
    return [_detail(run, step, attempts[step.node]) for step in history.steps_of(run)]


def _detail(run: Run, step: Step, attempts: list[Attempt]) -> StepDetail:
    data, too_large = step.data, bool(step.data_too_large)
    if step.node == run.trigger_node:
        data = run.event.payload
        too_large = len(dumps(data).encode()) > MAX_INLINE_BYTES
    return StepDetail(
        node=step.node,
        status=step.status,
        reason=step.reason,
        attempt=step.attempt,
        port=step.port,
        input=step.input,
        data=None if too_large else data,
        data_too_large=too_large,
        effects=step.effects or [],
        error=StepFailure.of(step.error) if step.error else None,
        failed_attempts=attempts,
        started_at=time_of(step.started_at),
        finished_at=time_of(step.finished_at),
    )
