from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, relationship

from models.base import Base, CreatedAt, Id, OwnedInBulk, partial_index, table_args
from models.record import Record


class Notification(OwnedInBulk, Base):
    __tablename__ = "notifications"
    __table_args__ = table_args(
        Index(None, "member_id", "id"),
        partial_index("ix_notifications_unread", "member_id", "id", where="read_at IS NULL"),
        partial_index("ix_notifications_to_expire", "created_at", where="expires IS NOT NULL"),
    )

    id: Mapped[Id]
    member_id: Mapped[int]
    message: Mapped[str]
    record_id: Mapped[int | None]
    run_id: Mapped[int | None]
    created_at: Mapped[CreatedAt]
    read_at: Mapped[datetime | None]
    expires: Mapped[bool | None]  # null for those from before notifications had a retention

    record: Mapped[Record | None] = relationship(
        primaryjoin="foreign(Notification.record_id) == Record.id", viewonly=True
    )
