from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, CreatedAt, Id, OwnedInBulk, partial_index, table_args
from models.columns import Json
from models.event import Event, EventKind
from models.member import Member
from models.step import Failure, Step
from models.workflow import Version, Workflow


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    BLOCKED = "blocked"

    @property
    def is_final(self) -> bool:
        return self not in (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.WAITING)


# Lists leave iterations out, so their indexes do too.
_LISTED = "position IS NULL"


class Run(OwnedInBulk, Base):
    """One pass of one version. Its row lock orders everything that happens to its steps."""

    __tablename__ = "runs"
    __table_args__ = table_args(
        partial_index("ix_runs_listed", "organisation_id", "id", where=_LISTED),
        partial_index("ix_runs_by_status", "organisation_id", "status", "id", where=_LISTED),
        partial_index("ix_runs_by_workflow", "workflow_id", "id", where=_LISTED),
        partial_index("ix_runs_by_workflow_status", "workflow_id", "status", "id", where=_LISTED),
        partial_index(
            "ix_runs_children",
            "parent_id",
            "parent_node",
            "position",
            where="parent_id IS NOT NULL",
        ),
    )

    id: Mapped[Id]
    workflow_id: Mapped[int] = mapped_column(ForeignKey("workflows.id"))
    version_id: Mapped[int]
    event_id: Mapped[int] = mapped_column(ForeignKey("events.id"), index=True)
    trigger_kind: Mapped[EventKind]
    trigger_node: Mapped[str]
    status: Mapped[RunStatus]
    title: Mapped[str | None]
    test: Mapped[bool] = mapped_column(default=False)
    error: Mapped[Failure | None] = mapped_column(Json)  # the first failure that nothing handled

    actor_id: Mapped[int]
    # The owner's, copied so that each attempt of a step renders the same text.
    language: Mapped[str]
    timezone: Mapped[str]
    # Idempotency keys derive from this, since ids repeat from one instance to the next.
    nonce: Mapped[str]

    # For a called run or an iteration: the step that made it, and the item's position.
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    parent_node: Mapped[str | None]
    position: Mapped[int | None]

    # The readiness rule's running totals, which spare it from reading every step each time.
    open_steps: Mapped[int]
    joins: Mapped[dict[str, tuple[int, bool]]] = mapped_column(Json)

    created_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    event: Mapped[Event] = relationship(viewonly=True)
    steps: Mapped[list[Step]] = relationship(viewonly=True)
    workflow: Mapped[Workflow] = relationship(viewonly=True)
    version: Mapped[Version] = relationship(
        primaryjoin="foreign(Run.version_id) == Version.id", viewonly=True
    )
    actor: Mapped[Member] = relationship(
        primaryjoin="foreign(Run.actor_id) == Member.id", viewonly=True
    )
