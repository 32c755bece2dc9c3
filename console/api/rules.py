"""Switching rules off and on, copying them, and the events that they can listen to."""

from dataclasses import dataclass
from typing import Self

from console.api.inputs import Nothing
from console.api.listing import Listing, Paging, listing
from console.api.routing import Routes
from console.api.workflows import WorkflowSummary
from jobs.triggers import event_types
from jobs.workflows import rules
from models.member import Member

routes = Routes()


@dataclass
class EventTypeDetail:
    """`raised_by` is empty when only another system can raise it. `listeners` are slugs."""

    type: str
    record_type: str | None
    raised_by: list[str]
    listeners: list[str]

    @classmethod
    def of(cls, event_type: event_types.EventType) -> Self:
        listeners = [workflow.slug for workflow in event_type.listeners]
        return cls(event_type.name, event_type.record_type, event_type.raised_by, listeners)


@routes("POST", "/workflows/<slug>/switch-off")
def switch_off(member: Member, slug: str, body: Nothing) -> WorkflowSummary:
    """Switch a rule off

    Unlike a pause, this holds nothing for later.
    """
    return WorkflowSummary.of(rules.switch(member, slug, on=False))


@routes("POST", "/workflows/<slug>/switch-on")
def switch_on(member: Member, slug: str, body: Nothing) -> WorkflowSummary:
    """Switch a rule on"""
    return WorkflowSummary.of(rules.switch(member, slug, on=True))


@routes("POST", "/workflows/<slug>/copy", 201)
def copy_workflow(member: Member, slug: str, body: Nothing) -> WorkflowSummary:
    """Copy a rule or a workflow into a new draft"""
    return WorkflowSummary.of(rules.copy_workflow(member, slug))


@routes("GET", "/event-types")
def list_event_types(member: Member, query: Paging) -> Listing[EventTypeDetail]:
    """List the events that can be staged, by record type"""
    return listing(query.cut_in_order(event_types.list_event_types(member)), EventTypeDetail.of)
