"""Finds runs by part of their title, at no cost to whatever starts a run.

Ids are cut into blocks. Once a block is full, a duty stores for every piece of one to three
characters a bitmap of the runs whose title has it. A search intersects the bitmaps of its rarest
pieces, which gives candidates, newest first. The titles themselves still decide, and the runs
after the last block are simply read.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from itertools import groupby, islice
from operator import and_
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select
from sqlalchemy.exc import IntegrityError

from models import clock
from models.database import db, transaction
from models.run import Run
from models.title_bitmap import TitleBitmap

# Reading this many titles takes a few milliseconds, and a million runs make only 61 blocks.
BLOCK = 16_384
# Pieces share this many keys, which bounds a block's rows in any alphabet.
_KEYS = 8191
_EVERY_RUN = _KEYS  # the key that each indexed block has
# Four rare pieces leave hardly a false candidate.
_PIECES_USED = 4
# Ids are handed out before their transactions commit, and none of those lasts this long.
_SETTLED_AFTER = timedelta(minutes=1)
# With more candidates than this the text is common, and reading on soon fills a page.
_MOST_CANDIDATES = 1000


@dataclass(frozen=True, slots=True)
class Search:
    text: str
    organisation_id: int
    workflow_id: int | None


def stretches(search: Search, before: int, wanted: int) -> Iterator[range | list[int]]:
    """The ids at which matches can be, newest first. Take only as many as fill the page."""
    end = min(_next_block() * BLOCK, before)
    if before > end:
        yield range(end, before)
    candidates = _candidates(search, end)
    for size in (wanted, _MOST_CANDIDATES):
        if some := list(islice(candidates, size)):
            yield some
    if rest := next(candidates, None):
        yield range(rest + 1)


def index_titles() -> bool:
    """Indexes the next full block. Returns whether there may be more."""
    first = db.session.scalar(select(func.min(Run.id)).where(Run.id >= _next_block() * BLOCK))
    if first is None:
        return False
    block = first // BLOCK
    later = select(Run.created_at).where(Run.id >= (block + 1) * BLOCK).order_by(Run.id).limit(1)
    full_since = db.session.scalar(later)
    if full_since is None or full_since > clock.now() - _SETTLED_AFTER:
        return False
    _index(block)
    return True


def refresh_titles() -> Iterator[None]:
    """Indexes again each block that has lost runs, so that nothing is left of their titles."""
    indexed = select(TitleBitmap.block, TitleBitmap.runs).filter_by(key=_EVERY_RUN)
    for block, count in db.session.execute(indexed).all():
        if db.session.scalar(select(func.count()).where(*_listed_in(block))) != count:
            _index(block)
        yield


def _next_block() -> int:
    last = db.session.scalar(select(func.max(TitleBitmap.block)))
    return 0 if last is None else last + 1


def _listed_in(block: int) -> tuple[ColumnElement[bool], ...]:
    return Run.id.between(block * BLOCK, (block + 1) * BLOCK - 1), Run.position.is_(None)


def _index(block: int) -> None:
    listed = select(Run.id, Run.organisation_id, Run.workflow_id, Run.title)
    rows = [
        {"block": block, "key": key, "runs": bits.bit_count(), "bits": _packed(bits)}
        for key, bits in _bitmaps(db.session.execute(listed.where(*_listed_in(block))).all())
    ]
    with suppress(IntegrityError), transaction() as connection:  # another worker got there first
        connection.execute(delete(TitleBitmap).filter_by(block=block))
        connection.execute(insert(TitleBitmap), rows)


def _bitmaps(runs: Sequence[Any]) -> list[tuple[int, int]]:
    by_piece, by_key = defaultdict[str, list[int]](list), defaultdict[int, list[int]](list)
    for run_id, organisation_id, workflow_id, title in runs:
        place = run_id % BLOCK
        for key in (
            _EVERY_RUN,
            _scope(organisation_id, None),
            _scope(organisation_id, workflow_id),
        ):
            by_key[key].append(place)
        text = (title or "").casefold()
        for start in range(len(text)):
            by_piece[text[start : start + 3]].append(place)
    bitmaps = defaultdict(int, {_EVERY_RUN: 0} | {k: _bitmap(v) for k, v in by_key.items()})
    for piece, places in by_piece.items():
        bits = _bitmap(places)
        for length in (1, 2, 3):
            bitmaps[_key(piece[:length])] |= bits
    return list(bitmaps.items())


def _candidates(search: Search, before: int) -> Iterator[int]:
    text = search.text.casefold()
    keys = {_key(text[start : start + 3]) for start in range(max(len(text) - 2, 1))}
    oldest = (db.session.scalar(select(func.min(Run.id))) or 0) // BLOCK
    # Named one by one, so that each pair of block and key is looked up, and no range is read.
    in_reach = TitleBitmap.block.in_(range(oldest, (before - 1) // BLOCK + 1))
    counts = select(TitleBitmap.key).where(in_reach, TitleBitmap.key.in_(keys))
    by_rarity = counts.group_by(TitleBitmap.key).order_by(func.sum(TitleBitmap.runs))
    present = db.session.scalars(by_rarity).all()
    if len(present) < len(keys):
        return
    used = [*present[:_PIECES_USED], _scope(search.organisation_id, search.workflow_id)]
    found = select(TitleBitmap.block, TitleBitmap.bits).where(in_reach, TitleBitmap.key.in_(used))
    rows = db.session.execute(found.order_by(TitleBitmap.block.desc())).all()
    for block, of_block in groupby(rows, lambda row: row.block):
        packed = [row.bits for row in of_block]
        bits = reduce(and_, map(_unpacked, packed)) if len(packed) == len(used) else 0
        while bits:
            place = bits.bit_length() - 1
            bits ^= 1 << place
            if block * BLOCK + place < before:
                yield block * BLOCK + place


def _key(piece: str) -> int:
    return zlib.crc32(piece.encode(errors="replace")) % _KEYS


def _scope(organisation_id: int, workflow_id: int | None) -> int:
    """Organisations and workflows have keys too, on either side of those of the pieces."""
    return -workflow_id if workflow_id else _EVERY_RUN + organisation_id


def _bitmap(places: list[int]) -> int:
    cells = bytearray(BLOCK // 8)
    for place in places:
        cells[place >> 3] |= 1 << (place & 7)
    return int.from_bytes(cells, "little")


def _packed(bits: int) -> bytes:
    return zlib.compress(bits.to_bytes(BLOCK // 8, "little"), 1)


def _unpacked(packed: bytes) -> int:
    return int.from_bytes(zlib.decompress(packed), "little")
