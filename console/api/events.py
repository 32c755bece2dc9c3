"""What arrived, and why it did or did not start a run."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any, Self

from flask import Response, send_file

from console.api.answers import Time, time_of
from console.api.listing import Listing, Paging, listing
from console.api.routing import Routes
from jobs.connectors.bodies import BINARY
from jobs.triggers import history
from models.event import Event, EventKind, EventStatus, VerdictKind
from models.member import Member

routes = Routes()


@dataclass
class EventVerdict:
    workflow: str
    node: str
    verdict: VerdictKind
    run_id: int | None
    reason: str | None


@dataclass
class EventSummary:
    id: int
    kind: EventKind
    status: EventStatus
    verdicts: list[EventVerdict]
    created_at: Time
    processed_at: Time | None

    @classmethod
    def of(cls, event: Event, **details: Any) -> Self:
        return cls(
            id=event.id,
            kind=event.kind,
            status=event.status,
            verdicts=[
                EventVerdict(each.workflow.slug, each.node, each.kind, each.run_id, each.reason)
                for each in event.verdicts
                if each.workflow  # unless it was deleted while the request was arriving
            ],
            created_at=time_of(event.created_at),
            processed_at=time_of(event.processed_at),
            **details,
        )


@dataclass
class EventDetail(EventSummary):
    """`payload` is what runs read as `trigger`. A refused request keeps none."""

    payload: dict[str, Any] | None


@routes("GET", "/events")
def list_events(member: Member, query: Paging) -> Listing[EventSummary]:
    """List events, with their verdicts"""
    return listing(history.list_events(member, query.cursor, query.limit), EventSummary.of)


@routes("GET", "/events/<id:event_id>")
def get_event(member: Member, event_id: int) -> EventDetail:
    """Read an event, with its payload"""
    event = history.get_event(member, event_id)
    return EventDetail.of(event, payload=event.payload)


@routes("GET", "/events/<id:event_id>/files/<id:position>")
def download_file(member: Member, event_id: int, position: int) -> Response:
    """Download a file that came with an event

    `position` is its place in the payload's `files`, from 0.
    """
    file = history.get_file(member, event_id, position)
    # The sender chose the name and the type, so neither goes into a header as it is.
    name = "".join(filter(str.isprintable, file.name))[:200] or "file"
    return send_file(BytesIO(file.content), BINARY, as_attachment=True, download_name=name)
