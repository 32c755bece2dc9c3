"""The sidebar."""

from dataclasses import dataclass

from models.member import Member
from models.role import Permission


@dataclass(frozen=True, slots=True)
class Section:
    label: str
    icon: str
    endpoint: str
    permission: Permission | None  # anyone can be asked for a decision, so Activity needs none
    is_setup: bool = False  # stands apart, below the daily work


_SECTIONS = (
    Section("Activity", "activity", "pages.activity.to_do", None),
    Section("Workflows", "workflow", "pages.workflows.index", Permission.VIEW_WORKFLOWS),
    Section("Runs", "list-checks", "pages.runs.index", Permission.VIEW_RUNS),
    Section("Connections", "plug", "pages.connections.index", Permission.MANAGE_CONNECTIONS, True),
    Section("Admin", "shield", "pages.members.index", Permission.MANAGE_MEMBERS, True),
)


def sections_for(member: Member) -> list[Section]:
    return [each for each in _SECTIONS if each.permission is None or member.can(each.permission)]
