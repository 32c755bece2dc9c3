"""Finds the parts that join by being there: models, nodes, services, pages and routes."""

from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType
from typing import Any


def modules_in(package: str) -> list[ModuleType]:
    found = walk_packages(import_module(package).__path__, f"{package}.")
    return [import_module(each.name) for each in found if not each.name.endswith(_SCRIPTS)]


def defined_in(package: str, name: str) -> list[Any]:
    """What the package's modules define by this name. One that others import counts once."""
    values = (vars(module)[name] for module in modules_in(package) if name in vars(module))
    return list({id(value): value for value in values}.values())


# Importing these would run them.
_SCRIPTS = (".__main__", ".migrations.env", "_peer")
