"""The pages for records and their types, tasks, notifications and templates."""

from console.pages.records import (
    dialogs,
    editing,
    imports,
    lists,
    notifications,
    picker,
    projects,
    record,
    record_types,
    tasks,
    templates,
)

PAGES = (
    dialogs,
    editing,
    imports,
    lists,
    notifications,
    picker,
    projects,
    record,
    record_types,
    tasks,
    templates,
)
