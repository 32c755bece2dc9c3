"""Undoes a request's `Content-Encoding`, and stops as soon as the result is too large."""

import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import brotli

from jobs.refusals import Unreadable, UnsupportedEncoding

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Streams may follow one another in a body, as when compressed files are joined. Each costs a copy
# of the rest.
MAX_STREAMS = 100
_MAX_ENCODINGS = 3


def encodings_in(header: str) -> list[str]:
    """In the order in which they are to be undone."""
    named = (name.strip() for name in reversed(header.lower().split(",")))
    # Some senders mistake this header for the charset.
    encodings = [name for name in named if name not in ("", "identity", "utf-8", "utf8")]
    if len(encodings) > _MAX_ENCODINGS or not _DECODERS.keys() >= set(encodings):
        message = f"Content-Encoding '{header:.50}' cannot be read. Use gzip, deflate, br or zstd."
        raise UnsupportedEncoding("unsupported_encoding", message)
    return encodings


def decoded(body: bytes, encodings: list[str], limit: int) -> bytes | None:
    """None if it would be above the limit."""
    for name in encodings:
        if not body:
            break
        try:
            body = _DECODERS[name](body, limit + 1)
        except (zlib.error, brotli.error, zstd.ZstdError, EOFError):
            message = f"The body is not whole, valid {name}, as its Content-Encoding says."
            raise Unreadable("bad_encoding", message) from None
        if len(body) > limit:
            return None
    return body


def _streams(decompressor: Callable[[], Any], body: bytes, wanted: int) -> bytes:
    parts = []
    for _ in range(MAX_STREAMS):
        stream = decompressor()
        parts.append(stream.decompress(body, wanted))
        wanted -= len(parts[-1])
        body = stream.unused_data
        if not wanted or (stream.eof and not body):
            return b"".join(parts)
        if not stream.eof:
            raise EOFError
    raise Unreadable("bad_encoding", f"The body has more than {MAX_STREAMS} compressed streams.")


def _deflate(body: bytes, wanted: int) -> bytes:
    """The standard asks for zlib's header, but .NET and PHP leave it out."""
    has_header = body[0] & 0x0F == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
    window = zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS
    return _streams(partial(zlib.decompressobj, window), body, wanted)


def _brotli(body: bytes, wanted: int) -> bytes:
    stream = brotli.Decompressor()
    content: bytes = stream.process(body, output_buffer_limit=wanted)
    if len(content) < wanted and not stream.is_finished():
        raise EOFError
    return content


_gzip = partial(_streams, partial(zlib.decompressobj, 16 + zlib.MAX_WBITS))
_DECODERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": partial(_streams, zstd.ZstdDecompressor),
}
