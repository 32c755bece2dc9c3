"""The sidebar."""

from collections.abc import Callable
from dataclasses import dataclass

from jobs.records.notifications import count_unread
from jobs.records.tasks import count_open_tasks
from models.member import Member
from models.role import Permission


@dataclass(frozen=True, slots=True)
class Section:
    label: str
    icon: str
    endpoint: str
    permission: Permission | None  # none for what anyone can be handed: a decision, a task
    is_setup: bool = False  # stands apart, below the daily work
    count: Callable[[Member], int] | None = None
    counted: str = ""  # what a screen reader says after the count


_SECTIONS = (
    Section("Activity", "activity", "pages.activity.to_do", None),
    Section("Workflows", "workflow", "pages.workflows.index", Permission.VIEW_WORKFLOWS),
    Section("Runs", "list-checks", "pages.runs.index", Permission.VIEW_RUNS),
    Section("Records", "database", "pages.records.index", Permission.VIEW_RECORDS),
    Section(
        "Tasks",
        "square-check-big",
        "pages.tasks.index",
        None,
        count=count_open_tasks,
        counted="open",
    ),
    Section(
        "Notifications",
        "bell",
        "pages.notifications.index",
        None,
        count=count_unread,
        counted="unread",
    ),
    Section("Templates", "file-text", "pages.templates.index", Permission.VIEW_WORKFLOWS, True),
    Section("Connections", "plug", "pages.connections.index", Permission.MANAGE_CONNECTIONS, True),
    Section("Admin", "shield", "pages.members.index", Permission.MANAGE_MEMBERS, True),
)


def sections_for(member: Member) -> list[Section]:
    return [each for each in _SECTIONS if each.permission is None or member.can(each.permission)]
