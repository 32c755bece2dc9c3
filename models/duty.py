from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class DutyRecord(Base):
    """When a duty last ran. Duties serve the whole instance, so this has no organisation."""

    __tablename__ = "duties"
    __table_args__ = ()

    name: Mapped[str] = mapped_column(primary_key=True)
    ran_at: Mapped[datetime]
    rung_at: Mapped[datetime | None]  # when the scheduler, not the fallback, last set it off
