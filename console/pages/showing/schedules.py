"""The schedules of a draft, while it is being typed."""

from itertools import islice

from pydantic import ValidationError

from jobs.flow.graph import Graph
from jobs.nodes.trigger_schedule import ScheduleSettings
from jobs.triggers.schedule import TRIGGER, Upcoming, upcoming
from models import clock
from models.workflow import Workflow

_TIMES = 5


def schedules_in_draft(workflow: Workflow, graph: Graph) -> list[Upcoming]:
    """An interval counts from publishing, so an unchanged one shows its published times."""
    nodes = graph.listening(TRIGGER)
    published = {(s.node, s.in_words): s for s in (upcoming(workflow, _TIMES) if nodes else ())}
    schedules = []
    for node in nodes:
        try:
            recurrence = ScheduleSettings.model_validate(node.spec.settings).recurrence
        except ValidationError:
            continue  # it is among the draft's faults
        words, times = recurrence.in_words(), islice(recurrence.after(clock.now()), _TIMES)
        schedules.append(published.get((node.name, words)) or Upcoming(node.name, words, [*times]))
    return schedules
