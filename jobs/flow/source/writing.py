"""From plain values to YAML that a person would be glad to edit."""

import re
from collections.abc import Iterator
from io import StringIO
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.tag import Tag

from jobs.flow.source.parsing import MAX_CHARACTERS
from jobs.flow.source.scalars import needs_quotes
from models.values import dumps

# Templates, what tools that still read YAML 1.1 take for a boolean or a number, and the merge key.
_BETTER_QUOTED = re.compile(r"\{[{%]|^(?:yes|no|on|off|<<|[-+0-9][0-9_:.]*)$|^[?:]", re.I)
# Lines that start at the margin and end in at most one line break survive a | block unchanged.
_FITS_A_BLOCK = re.compile(r"\S.*\S\n?", re.S)
# Never written, but the emitter looks at it when a key is empty.
_TEXT_TAG = Tag(suffix="tag:yaml.org,2002:str")


def write_source(document: Any, *, flow: bool = False) -> str:
    """With `flow`, each of the document's own entries takes one line."""
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = MAX_CHARACTERS  # never fold a line
    opening = [events.StreamStartEvent(), events.DocumentStartEvent()]
    closing = [events.DocumentEndEvent(), events.StreamEndEvent()]
    yaml.emit([*opening, *_events(document, False, flow), *closing], text)
    return text.getvalue()


def _events(value: Any, flow: bool, inner_flow: bool) -> Iterator[Any]:
    if isinstance(value, dict):
        yield events.MappingStartEvent(None, None, True, flow_style=flow)
        for key, item in value.items():
            is_port = key in ("true", "false")
            yield _scalar(key, None if is_port else _line_style(key))
            yield from _events(item, inner_flow, inner_flow)
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        yield events.SequenceStartEvent(None, None, True, flow_style=flow)
        for item in value:
            yield from _events(item, inner_flow, inner_flow)
        yield events.SequenceEndEvent()
    elif isinstance(value, str):
        yield _scalar(value, "|" if _fits_a_block(value) else _line_style(value))
    else:
        yield _scalar(dumps(value), None)


def _fits_a_block(text: str) -> bool:
    printable = "\n" in text and text.replace("\n", "").isprintable()
    return printable and bool(_FITS_A_BLOCK.fullmatch(text))


def _line_style(text: str) -> str | None:
    """None leaves it to the emitter, which adds quotes where YAML's punctuation needs them."""
    quoted = needs_quotes(text) or _BETTER_QUOTED.search(text) or not text.isprintable()
    return '"' if quoted else None


def _scalar(text: str, style: str | None) -> Any:
    return events.ScalarEvent(None, _TEXT_TAG, (True, True, True), text, style=style)
