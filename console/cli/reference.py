"""Writes the pages of the manual that come from declarations: the nodes and the settings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from jobs.flow.declaration import EffectClass, NodeType
from jobs.flow.fields import VERBATIM
from jobs.nodes.catalogue import CATALOGUE
from models.settings import Settings

_NOTE = "<!-- Written by `runwell reference docs`. Edit the declarations in {}, not this page. -->"
_NODES_OPENING = """\
A node's settings go under `with`, beside the [options that every node takes](workflows.md#nodes).
Each is a [template](expressions.md) unless it is marked †. Later nodes read a node's data as
`data.NODE`, and a trigger's as `trigger`. Most nodes add a `summary` sentence to their data.

An interruption is a worker that dies, freezes or loses its connection in the middle of a step. A
node's safeguard is what keeps its effect from being doubled."""
_SETTINGS_OPENING = """\
Settings are environment variables, read when a process starts. An empty one counts as unset, and a
wrong one stops the process with its name and the cause."""
_REPEATS = "It runs again, with the same values"
_STOPS = "fails the run as `interrupted`, for a person to check"


@click.command(hidden=True)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def reference(folder: Path) -> None:
    """Write nodes.md and settings.md into FOLDER."""
    for name, blocks in {"nodes.md": _nodes_page(), "settings.md": _settings_page()}.items():
        (folder / name).write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
        click.echo(folder / name)


def _settings_page() -> list[str]:
    return ["# Settings", _NOTE.format("models/settings.py"), _SETTINGS_OPENING, _fields(Settings)]


def _nodes_page() -> list[str]:
    kinds = sorted(CATALOGUE.values(), key=lambda kind: (not kind.is_trigger, kind.name))
    index = [[f"[`{k.name}`](#{k.name.replace('.', '')})", k.description] for k in kinds]
    opening = ["# Nodes", _NOTE.format("jobs/nodes"), _NODES_OPENING]
    sections = (block for kind in kinds for block in _section(kind))
    return [*opening, _table(["Type", "Does"], index), *sections]


def _section(kind: NodeType[Any]) -> Iterator[str]:
    yield f"## `{kind.name}`"
    if kind.is_trigger:
        yield kind.description
    else:
        ports = ", ".join(f"`{port}`" for port in kind.ports) or "none"
        yield f"{kind.description} Fixed ports: {ports}."
    interruption, usual_safeguard = _recovery(kind)
    yield f"**After an interruption:** {interruption}"
    yield f"**Safeguard:** {kind.safeguard or usual_safeguard}"
    if kind.settings.model_fields:
        yield _fields(kind.settings)
    if kind.outputs:
        yield _table(["Data", "Holds"], [[f"`{key}`", text] for key, text in kind.outputs.items()])


def _recovery(kind: NodeType[Any]) -> tuple[str, str]:
    """What the engine does after an interruption, and the safeguard that this gives by itself."""
    if kind.is_trigger:
        return (
            "It goes on from what was stored.",
            "An event's verdict and its run are saved together, so neither exists alone.",
        )
    can_act_once = kind.acts_once is not vars(NodeType)["acts_once"]
    with_its_step = "Its change is saved in the same transaction as its step, or not at all."
    match kind.effect:
        case EffectClass.PURE:
            return "It runs again.", "It needs none, as it changes nothing."
        case EffectClass.REQUEST:
            return "It runs again. A wait that had begun goes on.", with_its_step
        case EffectClass.LOCAL if can_act_once:
            return f"It {_STOPS}.", with_its_step
        case EffectClass.LOCAL:
            return "What it had begun is rolled back, and it runs again.", with_its_step
        case EffectClass.IDEMPOTENT if can_act_once:
            return f"{_REPEATS}. If its settings make it act only once, it {_STOPS}.", ""
        case EffectClass.IDEMPOTENT:
            return f"{_REPEATS}.", ""
        case EffectClass.ONCE:
            return f"It {_STOPS}.", ""


def _fields(model: type[BaseModel]) -> str:
    rows = [
        [
            f"`{field.alias or name}`" + (" †" if VERBATIM in field.metadata else ""),
            _default(field),
            " ".join([field.description or "", *_allowed(field)]),
        ]
        for name, field in model.model_fields.items()
    ]
    return _table(["Setting", "Default", "Meaning"], rows)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if isinstance(default, bool):
        return f"`{str(default).lower()}`"
    return "" if default in (None, "", (), [], {}) else f"`{default}`"


def _allowed(field: FieldInfo) -> Iterator[str]:
    if choices := _choices(field.annotation):
        yield f"One of {', '.join(f'`{choice}`' for choice in choices)}."
    for limit in field.metadata:
        if most := getattr(limit, "le", None):
            yield f"At most {most:,}."


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _table(heads: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


COMMANDS = [reference]
