from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Id, Owned, table_args


class Project(Owned, Base):
    """A group of records, to which a rule can be limited."""

    __tablename__ = "projects"
    __table_args__ = table_args(UniqueConstraint("organisation_id", "slug"))

    id: Mapped[Id]
    slug: Mapped[str]
    name: Mapped[str]
    demo: Mapped[bool] = mapped_column(default=False)
