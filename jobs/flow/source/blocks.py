"""An indented block of YAML, cut into its entries by the look of its lines alone.

Quoted text can look like anything, so whoever uses the pieces checks them by reading.
"""

import re
from dataclasses import dataclass

_ITEM = re.compile(r" *-(?: |$)")


@dataclass(slots=True)
class Entry:
    lead: list[str]  # the blank lines and comments above it
    lines: list[str]


@dataclass(slots=True)
class Block:
    entries: list[Entry]
    tail: list[str]  # the blank lines and comments below the last
    margin: int


def cut_block(lines: list[str]) -> Block:
    """The first line that says anything sets the margin, and whether it is a list or a map."""
    first = next((line for line in lines if not _is_silent(line)), "")
    block, is_list = Block([], [], indent_of(first)), bool(_ITEM.match(first))
    for line in lines:
        inner = bool(block.entries) and indent_of(line) > block.margin
        if not line.strip() or (_is_silent(line) and not inner):
            block.tail.append(line)
            continue
        opens = bool(_ITEM.match(line)) == is_list and line.lstrip()[0] not in "]}"
        if (opens and not inner) or not block.entries:
            block.entries.append(Entry(block.tail, [line]))
        else:
            block.entries[-1].lines += [*block.tail, line]
        block.tail = []
    return block


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_silent(line: str) -> bool:
    return line.strip()[:1] in ("", "#") or line.rstrip() == "---"
