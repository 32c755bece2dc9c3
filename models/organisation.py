from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, CreatedAt, Id


class Organisation(Base):
    __tablename__ = "organisations"

    id: Mapped[Id]
    slug: Mapped[str] = mapped_column(unique=True)
    # Stays set once the demo is removed, so that it does not come back at the next start.
    demo_loaded_at: Mapped[datetime | None]
    sending_stopped_at: Mapped[datetime | None]
    sending_stopped_by: Mapped[str | None]
    created_at: Mapped[CreatedAt]
