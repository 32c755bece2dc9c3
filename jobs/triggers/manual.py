"""Runs that a person starts, from a page, the API or the command line."""

from collections.abc import Iterator, Sequence
from typing import Any

from jobs.accounts.permissions import require
from jobs.engine.dispatch import Delivery, dispatch
from jobs.engine.listeners import Listener, listeners_of
from jobs.flow.forms import read_answers
from jobs.refusals import Conflict, Invalid
from models.database import transaction
from models.event import EventKind
from models.member import Member
from models.role import Permission
from models.workflow import Workflow

MAX_INPUTS = 1000


def manual_trigger(workflow: Workflow) -> Listener | None:
    """Its form is `node.settings.fixed.form`."""
    return next(iter(listeners_of(workflow.id, "trigger.manual").values()), None)


def start_manually(member: Member, workflow: Workflow, inputs: Sequence[Any]) -> list[int]:
    """Starts one run for each input, or none at all."""
    require(member, Permission.START_RUNS)
    if not 0 < len(inputs) <= MAX_INPUTS:
        raise Invalid("invalid_input", f"Give from 1 to {MAX_INPUTS:,} inputs at a time.")
    if workflow.published_version_id is None:
        raise Conflict("not_published", f"Publish '{workflow.slug}' before you run it.")
    listener = manual_trigger(workflow)
    if listener is None:
        message = f"'{workflow.slug}' has no 'trigger.manual' node, so it cannot be run by hand."
        raise Conflict("no_manual_trigger", message)
    if listener.paused:
        raise Conflict("paused", f"'{workflow.name}' is paused. Resume it first.")
    deliveries = [
        Delivery(EventKind.MANUAL, listener, {"input": answers}, member.id)
        for answers in _read_inputs(listener, inputs)
    ]
    with transaction() as connection:
        dispatch(connection, deliveries)
    return [delivery.run_id for delivery in deliveries if delivery.run_id]


def _read_inputs(listener: Listener, inputs: Sequence[Any]) -> Iterator[Any]:
    form = listener.node.settings.fixed.form
    for number, given in enumerate(inputs, 1):
        given = {} if given is None else given
        try:
            yield read_answers(form, given) if form else given
        except Invalid as error:
            place = f"Input {number}: " if len(inputs) > 1 else ""
            raise Invalid(error.code, place + error.message, field=error.field) from None
