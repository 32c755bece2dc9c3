"""Every input is an event, and has a verdict from each workflow that listened to it."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, ForeignKey, Index, literal_column
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, CreatedAt, Id, OwnedInBulk, partial_index, table_args
from models.columns import Json
from models.workflow import Workflow


class EventKind(StrEnum):
    MANUAL = "manual"
    WEBHOOK = "webhook"
    SCHEDULE = "schedule"
    CALLED = "called"


class EventStatus(StrEnum):
    PENDING = "pending"
    PROCESSED = "processed"


class VerdictKind(StrEnum):
    PENDING = "pending"
    STARTED = "started"
    CONDITION_FALSE = "condition_false"
    CONDITION_ERROR = "condition_error"
    DUPLICATE = "duplicate"
    BAD_SIGNATURE = "bad_signature"
    UNREADABLE = "unreadable"
    BLOCKED = "blocked"
    PAUSED = "paused"
    DISMISSED = "dismissed"
    OVERLAP = "overlap"
    MISSED = "missed"


_WITHOUT_RUN = "kind <> 'started'"


class Event(OwnedInBulk, Base):
    __tablename__ = "events"
    __table_args__ = table_args(
        Index(None, "organisation_id", "id"),
        partial_index("ix_events_pending", "id", where="status = 'pending'"),
    )

    id: Mapped[Id]
    kind: Mapped[EventKind]
    status: Mapped[EventStatus]
    # What runs read as `trigger`. A refused request keeps none.
    payload: Mapped[dict[str, Any] | None] = mapped_column(Json, deferred=True)
    actor_id: Mapped[int | None]
    created_at: Mapped[CreatedAt]
    processed_at: Mapped[datetime | None]

    verdicts: Mapped[list["Verdict"]] = relationship(order_by="Verdict.id", viewonly=True)


class Verdict(OwnedInBulk, Base):
    """What one workflow did about one event, and why."""

    __tablename__ = "verdicts"
    __table_args__ = table_args(
        Index(None, "workflow_id", "id"),
        partial_index("ix_verdicts_without_run", "workflow_id", "kind", "id", where=_WITHOUT_RUN),
        partial_index(
            "uq_verdicts_delivery",
            "workflow_id",
            "delivery_key",
            where="delivery_key IS NOT NULL",
            unique=True,
        ),
    )

    id: Mapped[Id]
    event_id: Mapped[int] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), index=True)
    workflow_id: Mapped[int] = mapped_column(ForeignKey("workflows.id", ondelete="CASCADE"))
    node: Mapped[str]  # the trigger that listened
    kind: Mapped[VerdictKind]
    reason: Mapped[str | None]
    run_id: Mapped[int | None]  # for a duplicate, the run that the first delivery started
    delivery_key: Mapped[str | None]
    created_at: Mapped[CreatedAt]

    event: Mapped[Event] = relationship(viewonly=True)
    workflow: Mapped[Workflow] = relationship(viewonly=True)

    @classmethod
    def without_run(cls) -> ColumnElement[bool]:
        """Spelled as the index is: SQLite uses a partial index only for the same literal."""
        return cls.kind != literal_column("'started'")
