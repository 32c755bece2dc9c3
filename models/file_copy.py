from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class FileCopy(Base):
    """A text that has been both a workflow's draft and somebody's file."""

    __tablename__ = "file_copies"
    __table_args__ = ()

    workflow_id: Mapped[int] = mapped_column(
        ForeignKey("workflows.id", ondelete="CASCADE"), primary_key=True
    )
    digest: Mapped[str] = mapped_column(primary_key=True)
