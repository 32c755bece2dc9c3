from sqlalchemy import ForeignKey, LargeBinary
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Id, OwnedInBulk


class File(OwnedInBulk, Base):
    """A file that came with an event. It is in the database because a dyno's disk does not last."""

    __tablename__ = "files"

    id: Mapped[Id]
    event_id: Mapped[int] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), index=True)
    position: Mapped[int]  # its place in `trigger.files`
    name: Mapped[str]
    type: Mapped[str]
    content: Mapped[bytes] = mapped_column(LargeBinary, deferred=True)
