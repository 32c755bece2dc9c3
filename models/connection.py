from datetime import datetime
from typing import Any

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, CreatedAt, Id, Owned, table_args
from models.columns import Json


class StoredConnection(Owned, Base):
    """How to reach an outside service. Workflows name it by its slug."""

    __tablename__ = "connections"
    __table_args__ = table_args(UniqueConstraint("organisation_id", "slug"))

    id: Mapped[Id]
    slug: Mapped[str]
    type: Mapped[str]
    settings: Mapped[dict[str, Any]] = mapped_column(Json)
    encrypted_secrets: Mapped[str]
    # Set when the service reports a quota: until then, every step on this connection waits.
    postponed_until: Mapped[datetime | None]
    created_at: Mapped[CreatedAt]
    updated_at: Mapped[CreatedAt]
