"""Many services leave the cursor out of their last page, so a mistyped one looks like the end.

What tells the two apart is that the page says somewhere else that more follow.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

_NEXT = re.compile(r"(odata)?next(page|records)?(cursor|token|link|url|uri|offset)?")
_MORE = re.compile(r"(has)?(more|next|nextpage)(results|items)?")
# One slip in a short name. `prev_page` and `nextSyncToken` are further from what they stand beside.
_ALIKE = 0.85
# As deep as `paging.next.after`, inside a GraphQL answer.
_DEPTH = 6


def sign_of_more(body: Any, cursor: str | None) -> str | None:
    """The path of a likely cursor, or else of a flag, in a page where `cursor` found nothing."""
    wanted = _folded((cursor or "").rpartition(".")[2])
    flags = []
    for path, value in _values(body, ()):
        names = [_folded(name) for name in path]
        if value is True:
            flags += [path] if _MORE.fullmatch(names[-1]) else []
        elif any(map(_NEXT.fullmatch, names)) or _is_alike(names[-1], wanted):
            return ".".join(path)
    return ".".join(flags[0]) if flags else None


def _values(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Those that are filled, outside any list."""
    if isinstance(value, dict):
        for name, inner in value.items() if len(path) < _DEPTH else ():
            yield from _values(inner, (*path, name))
    elif value and not isinstance(value, list) and path:
        yield path, value


def _is_alike(name: str, wanted: str) -> bool:
    return bool(wanted) and SequenceMatcher(None, name, wanted).ratio() >= _ALIKE


def _folded(name: str) -> str:
    return re.sub("[^a-z]", "", name[:100].lower())
