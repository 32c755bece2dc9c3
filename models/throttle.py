from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class Throttle(Base):
    """How often something was tried lately. In SQL, so that every process counts together."""

    __tablename__ = "throttles"

    digest: Mapped[str] = mapped_column(primary_key=True)  # people type passwords as addresses
    attempts: Mapped[int]
    ends_at: Mapped[datetime] = mapped_column(index=True)
