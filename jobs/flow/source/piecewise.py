"""Reads a workflow a node at a time, so that after an edit only the changed node is read again."""

import re
from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache

from jobs.flow.source.blocks import cut_block
from jobs.flow.source.building import MAX_VALUES, BadSource, Lines, Source

# With these, one piece means something only beside another.
_ANCHOR_OR_DIRECTIVE = re.compile(r"(?<![^\s\[{,:?])&\S|^%", re.M)
# YAML ends a line at these too, and the pieces are cut only at \n.
_OTHER_BREAKS = re.compile("[\x85\u2028\u2029]")
_NODES = re.compile(r"^nodes: *\n((?:(?:[ #].*)?\n)+)", re.M)
# Ten of the largest workflows that are usual. With the length below, under 10 MB of text.
_CACHED = 2048
_LONGEST_CACHED = 4000

Reader = Callable[[str], Source]


def read_piecewise(text: str, read: Reader) -> Source | None:
    """None unless it is sure to give what `read` would. Faults are left to that."""
    found = _NODES.search(text)
    # A text has more characters than values, so one this short is within every limit.
    if not found or len(text) > MAX_VALUES:
        return None
    if _ANCHOR_OR_DIRECTIVE.search(text) or _OTHER_BREAKS.search(text):
        return None
    lines = found[1].split("\n")[:-1]
    block, line = cut_block(lines), text.count("\n", 0, found.start()) + 1
    try:
        blanked = "\n" * len(lines) if text[found.end() :] else ""  # later keys keep their lines
        outline = _piece(text[: found.start(1)] + blanked + text[found.end() :], read)
        if not isinstance(outline.document, dict) or outline.lines.get("nodes") != (line, {}):
            return None
        whole = Source(deepcopy(outline.document), dict(outline.lines))
        nodes, places = Source({}), line
        following = [*(entry.lead for entry in block.entries[1:]), block.tail]
        for entry, below in zip(block.entries, following, strict=False):
            above = [] if nodes.document else entry.lead
            own = [*above, *entry.lines, *below]  # a block of text may keep the blank lines below
            piece = _piece("\n".join(["nodes:", *own, ""]), read)
            node = piece.document["nodes"]
            if not isinstance(node, dict) or len(node) != 1 or node.keys() & nodes.document.keys():
                return None
            if not entry.lines[0].startswith(" " * block.margin) or "<<" in entry.lines[0]:
                return None
            nodes.document.update(deepcopy(node))
            nodes.lines.update(_moved(piece.lines["nodes"][1], places - 1))
            places += len(own)
    except BadSource:
        return None
    if whole.document["nodes"] is not None or not nodes.document:
        return None
    whole.document["nodes"], whole.lines["nodes"] = nodes.document, (line, nodes.lines)
    return whole


def _piece(text: str, read: Reader) -> Source:
    return _remembered(text, read) if len(text) <= _LONGEST_CACHED else read(text)


@lru_cache(_CACHED)
def _remembered(text: str, read: Reader) -> Source:
    return read(text)


def _moved(lines: Lines, by: int) -> Lines:
    return {key: (line + by, _moved(inner, by)) for key, (line, inner) in lines.items()}
