"""The sidebar. A member's home is the first section that they may see."""

from dataclasses import dataclass

from models.member import Member
from models.role import Permission


@dataclass(frozen=True, slots=True)
class Section:
    label: str
    icon: str
    endpoint: str
    permission: Permission
    is_setup: bool = False  # stands apart, below the daily work


_SECTIONS = (
    Section("Workflows", "workflow", "pages.workflows.index", Permission.VIEW_WORKFLOWS),
    Section("Runs", "list-checks", "pages.runs.index", Permission.VIEW_RUNS),
    Section("Connections", "plug", "pages.connections.index", Permission.MANAGE_CONNECTIONS, True),
    Section("Admin", "shield", "pages.members.index", Permission.MANAGE_MEMBERS, True),
)


def sections_for(member: Member) -> list[Section]:
    return [section for section in _SECTIONS if member.can(section.permission)]
