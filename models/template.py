import hashlib
from datetime import datetime

from sqlalchemy import LargeBinary, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, CreatedAt, Id, Owned, table_args


class Template(Owned, Base):
    """The text and the logo of a document. Steps fill in what is published, never the draft."""

    __tablename__ = "templates"
    __table_args__ = table_args(UniqueConstraint("organisation_id", "slug"))

    id: Mapped[Id]
    slug: Mapped[str]
    name: Mapped[str]
    draft: Mapped[str]
    published: Mapped[str | None]
    logo: Mapped[bytes | None] = mapped_column(LargeBinary)  # the draft's, as a PNG
    published_logo: Mapped[bytes | None] = mapped_column(LargeBinary)
    version: Mapped[int] = mapped_column(default=0)  # how many times it has been published
    demo: Mapped[bool] = mapped_column(default=False)
    updated_at: Mapped[CreatedAt]
    published_at: Mapped[datetime | None]

    @property
    def revision(self) -> str:
        """Changes whenever the draft, its name or its logo does."""
        text = f"{len(self.name)} {self.name}{self.draft}"
        return hashlib.sha256(text.encode() + (self.logo or b"")).hexdigest()[:16]

    @property
    def has_unpublished_changes(self) -> bool:
        return (self.draft, self.logo) != (self.published, self.published_logo)
