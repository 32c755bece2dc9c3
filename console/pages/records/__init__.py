"""The pages for records and their types, tasks, notifications and templates."""

from types import ModuleType

PAGES: tuple[ModuleType, ...] = ()
