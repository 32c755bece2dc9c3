"""Roles are named sets of permissions. Code checks the permission, never the role."""

from enum import StrEnum

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Id, Owned, table_args
from models.columns import Json


class Permission(StrEnum):
    VIEW_WORKFLOWS = "workflows.view"
    EDIT_WORKFLOWS = "workflows.edit"
    PUBLISH_WORKFLOWS = "workflows.publish"
    VIEW_RUNS = "runs.view"
    START_RUNS = "runs.start"
    MANAGE_RUNS = "runs.manage"
    SEND_SIGNALS = "signals.send"
    MANAGE_CONNECTIONS = "connections.manage"
    MANAGE_MEMBERS = "members.manage"


# In code, not in rows, so that a permission added by an upgrade reaches these roles by itself.
BUILT_IN_ROLES: dict[str, frozenset[Permission]] = {
    "admin": frozenset(Permission),
    "builder": frozenset(Permission) - {Permission.MANAGE_MEMBERS},
    "member": frozenset({Permission.VIEW_WORKFLOWS, Permission.VIEW_RUNS, Permission.START_RUNS}),
}


class Role(Owned, Base):
    """A role that an organisation defines, beside the built-in ones."""

    __tablename__ = "roles"
    __table_args__ = table_args(UniqueConstraint("organisation_id", "slug"))

    id: Mapped[Id]
    slug: Mapped[str]
    name: Mapped[str]
    permissions: Mapped[list[str]] = mapped_column(Json)
