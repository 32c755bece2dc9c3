"""Adds, removes and moves a rule's actions. What reads `actions.N` follows the action."""

import re
from itertools import count
from typing import Any

from jobs.flow.declaration import NodeType
from jobs.flow.rules import EMIT_NODE, TRIGGER_NODE
from jobs.nodes.catalogue import CATALOGUE

Action = dict[str, Any]

_BARE_EXPRESSIONS = ("only_when", "condition", "items")
_IN_BRACES = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)", re.S)
# Quoted text is matched first, so that it is passed over.
_REFERENCE = re.compile(
    r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
    r"|(?<![\w.])actions(?:\.(?P<dotted>[0-9]{1,4})\b|\[\s*(?P<indexed>[0-9]{1,4})\s*\])"
)


def action_types() -> list[NodeType[Any]]:
    """Those that fit in a chain: a node that branches belongs in a workflow."""
    kinds = CATALOGUE.values()
    fitting = [k for k in kinds if k.pass_through and not (k.is_trigger or k.body_port)]
    return sorted(fitting, key=lambda kind: kind.label)


def names_of(actions: list[Action]) -> list[str]:
    return [str(action.get("id") or f"action_{number}") for number, action in enumerate(actions)]


def new_action(kind: NodeType[Any], others: list[Action]) -> Action:
    stem, taken = kind.name.replace(".", "_"), {TRIGGER_NODE, EMIT_NODE, *names_of(others)}
    name = next(n for k in count(1) if (n := stem if k == 1 else f"{stem}_{k}") not in taken)
    return {"id": name, "type": kind.name, "label": kind.label, "with": {}}


def rearranged(actions: list[Action], order: list[int]) -> list[Action]:
    """`order` lists the old positions. A read of one that is left out becomes a fault."""
    names = names_of(actions)

    def follow(found: re.Match[str]) -> str:
        digits = found["dotted"] or found["indexed"]
        if digits is None or (old := int(digits)) >= len(actions):
            return found[0]
        return f"actions.{order.index(old)}" if old in order else f"data.{names[old]}"

    def rewrite(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: rewrite(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [rewrite(item) for item in value]
        if not isinstance(value, str):
            return value
        if key in _BARE_EXPRESSIONS and not _IN_BRACES.search(value):
            return _REFERENCE.sub(follow, value)
        return _IN_BRACES.sub(lambda code: _REFERENCE.sub(follow, code[0]), value)

    # One without an id is named by its position, and must keep that name.
    return [{"id": None, **rewrite(actions[old])} | {"id": names[old]} for old in order]
