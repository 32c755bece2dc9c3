"""A run, told: its opening sentence, and each step with its place on the time axis."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from console.pages.showing.drawing import Drawing, draw, look_of_step
from console.pages.showing.formats import counted, duration, relative
from console.pages.showing.looks import Look, look
from jobs.engine.history import failed_attempts_of, steps_of
from jobs.engine.program import program_of
from jobs.flow.graph import Node
from models import clock
from models.run import Run, RunStatus
from models.settings import settings
from models.step import FailedAttempt, Step, StepStatus

# A `set` node may put a whole payload in its summary.
_LONGEST_SENTENCE = 500


@dataclass(frozen=True, slots=True)
class ToldStep:
    step: Step
    node: Node
    look: Look
    sentence: str
    failed_attempts: Sequence[FailedAttempt]
    began: timedelta | None  # after the run was requested
    took: timedelta | None


@dataclass(frozen=True, slots=True)
class Story:
    headline: str
    detail: str
    steps: dict[str, ToldStep]
    focus: ToldStep  # the step that the headline is about
    drawing: Drawing
    took: timedelta
    has_real_effects: bool


def story_of(run: Run) -> Story:
    graph, steps = program_of(run.version_id).graph, steps_of(run)
    failures = defaultdict(list)
    for failure in failed_attempts_of(run):
        failures[failure.node].append(failure)
    told = {s.node: _tell(run, s, graph.nodes[s.node], failures[s.node]) for s in steps}
    focus = _focus(run, told)
    took = (run.finished_at or clock.now()) - run.created_at
    effects = (effect for step in steps for effect in step.effects or ())
    return Story(
        *_opening(run, focus, list(told.values()), took),
        steps=told,
        focus=focus,
        drawing=draw(graph, steps=steps),
        took=max(took, timedelta(microseconds=1)),
        has_real_effects=any(not effect["simulated"] for effect in effects),
    )


def _tell(run: Run, step: Step, node: Node, failures: Sequence[FailedAttempt]) -> ToldStep:
    began = took = None
    if step.started_at:
        began = step.started_at - run.created_at
        took = (step.finished_at or clock.now()) - step.started_at
    sentence = _sentence(run, step)[:_LONGEST_SENTENCE]
    return ToldStep(step, node, look_of_step(step), sentence, failures, began, took)


def _sentence(run: Run, step: Step) -> str:
    if step.node == run.trigger_node:
        return f"Started by {run.actor.display_name}." if run.event.actor_id else "Started the run."
    if step.status is StepStatus.QUEUED:
        return "Ready, and waiting for a worker."
    if step.status is StepStatus.RUNNING and step.due_at:
        overdue = step.due_at <= clock.now()
        if step.lease:
            return "Its worker has gone silent. Another will take over." if overdue else ""
        when = "as soon as a worker is free" if overdue else relative(step.due_at)
        if step.postponed_since:
            return f"Postponed by a quota, which uses no attempt. It goes on {when}."
        return f"Attempt {step.attempt} starts {when}."
    if step.error:
        return step.error["message"]
    summary = (step.data or {}).get("summary")
    return summary if isinstance(summary, str) else look_of_step(step).note


def _focus(run: Run, told: dict[str, ToldStep]) -> ToldStep:
    if run.error and run.error["node"] in told:
        return told[run.error["node"]]
    unsettled = [each for each in told.values() if not each.step.status.is_settled]
    ran = [each for each in told.values() if each.step.status is not StepStatus.SKIPPED]
    return unsettled[0] if unsettled else ran[-1]


def _opening(run: Run, focus: ToldStep, told: list[ToldStep], took: timedelta) -> tuple[str, str]:
    label = f"“{focus.node.label}”"
    if not (run.status.is_final or settings().automation_enabled):
        return "Automation is switched off.", "This run goes on once it is switched on again."
    if run.error:
        ending = "" if run.status.is_final else " Other branches are finishing."
        return f"{label} failed.{ending}", run.error["message"]
    if run.status is RunStatus.QUEUED:
        return "Waiting for a worker.", ""
    if not run.status.is_final:
        cause = focus.step.error["message"] if focus.step.error else ""
        return f"{look(run.status).label} at {label}.", f"{cause} {focus.sentence}".strip()
    headline = f"{look(run.status).label} in {duration(took)}"
    if handled := sum(each.step.status is StepStatus.FAILED for each in told):
        headline += f", past {counted(handled, 'handled failure')}"
    return f"{headline}.", focus.sentence
