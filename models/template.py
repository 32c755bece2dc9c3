import hashlib
from datetime import datetime

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, CreatedAt, Id, Owned, table_args


class Template(Owned, Base):
    """The text of a document. Steps fill in the published text, never the draft."""

    __tablename__ = "templates"
    __table_args__ = table_args(UniqueConstraint("organisation_id", "slug"))

    id: Mapped[Id]
    slug: Mapped[str]
    name: Mapped[str]
    draft: Mapped[str]
    published: Mapped[str | None]
    version: Mapped[int] = mapped_column(default=0)  # how many times it has been published
    demo: Mapped[bool] = mapped_column(default=False)
    updated_at: Mapped[CreatedAt]
    published_at: Mapped[datetime | None]

    @property
    def revision(self) -> str:
        """Changes whenever the draft or its name does."""
        return hashlib.sha256(f"{len(self.name)} {self.name}{self.draft}".encode()).hexdigest()[:16]
