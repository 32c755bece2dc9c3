"""Undoes an answer's Content-Encoding, a piece at a time.

libcurl's own decoding refuses answers that browsers read: those labelled with something that is no
compression, such as `UTF-8`, and those with anything after their first gzip member.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from typing import IO

import brotli

ACCEPTED = "gzip, deflate, br"

# Each layer may be as large as the size limit, and real answers have one or two.
_MOST_LAYERS = 5
_BYTES_IN, _BYTES_OUT = 8 * 1024, 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"

Unpacker = Callable[[IO[bytes]], Iterator[bytes]]


class CannotUnpack(Exception):
    """The body is damaged, cut short, or compressed in a way that is not supported."""


def unpackers(content_encoding: str) -> list[Unpacker]:
    """The outermost layer's first."""
    labels = [label.strip().removeprefix("x-") for label in content_encoding.lower().split(",")]
    found = [_UNPACKERS[label] for label in reversed(labels) if label in _UNPACKERS]
    if len(found) > _MOST_LAYERS or _UNSUPPORTED.intersection(labels):
        raise CannotUnpack
    return found


def _gzip(packed: IO[bytes]) -> Iterator[bytes]:
    yield from _inflate(packed, zlib.MAX_WBITS | 16)
    while _peek(packed) == _GZIP_MAGIC:
        yield from _inflate(packed, zlib.MAX_WBITS | 16)


def _deflate(packed: IO[bytes]) -> Iterator[bytes]:
    """Some servers leave out the zlib header, which RFC 1950 makes recognisable."""
    start = int.from_bytes(_peek(packed))
    has_header = start >> 8 & 0x0F == zlib.DEFLATED and start % 31 == 0
    return _inflate(packed, zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _inflate(packed: IO[bytes], wbits: int) -> Iterator[bytes]:
    """Leaves the file at the end of the stream."""
    inflater = zlib.decompressobj(wbits)
    while not inflater.eof:
        given = inflater.unconsumed_tail or packed.read(_BYTES_IN)
        try:
            piece = inflater.decompress(given, _BYTES_OUT)
        except zlib.error:
            raise CannotUnpack from None
        if not (given or piece or inflater.eof):
            raise CannotUnpack
        yield piece
    packed.seek(-len(inflater.unused_data), os.SEEK_CUR)


def _brotli(packed: IO[bytes]) -> Iterator[bytes]:
    unpacker = brotli.Decompressor()
    while not unpacker.is_finished():
        given = packed.read(_BYTES_IN) if unpacker.can_accept_more_data() else b""
        try:
            piece = unpacker.process(given, output_buffer_limit=_BYTES_OUT)
        except brotli.error:
            raise CannotUnpack from None
        if not (given or piece or unpacker.is_finished()):
            raise CannotUnpack
        yield piece


def _peek(packed: IO[bytes]) -> bytes:
    start = packed.read(2)
    packed.seek(-len(start), os.SEEK_CUR)
    return start


_UNPACKERS: dict[str, Unpacker] = {"gzip": _gzip, "deflate": _deflate, "br": _brotli}
_UNSUPPORTED = frozenset({"compress", "zstd"})
