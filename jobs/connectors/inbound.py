"""Reads a request's body. However slowly it comes, it holds up no other."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from threading import BoundedSemaphore

from werkzeug import Request
from werkzeug.exceptions import RequestEntityTooLarge

from jobs.refusals import TooLarge
from models.settings import MAX_BODY_BYTES

# Nearly every body is below this. A larger one waits on disk until all of it has come.
SMALL_BODY_BYTES = 256 * 1024
# Each may take 25 MB, so only so many are in memory at once.
_large_bodies = BoundedSemaphore(4)


@contextmanager
def body_of(request: Request) -> Iterator[bytes]:
    """The whole body, or `TooLarge`."""
    # Werkzeug cuts a chunked body off silently at its limit, so that limit is one byte more.
    request.max_content_length = MAX_BODY_BYTES + 1
    with SpooledTemporaryFile(SMALL_BODY_BYTES) as spool:
        try:
            copyfileobj(request.stream, spool)
        except RequestEntityTooLarge:
            raise _too_large() from None
        if spool.tell() > MAX_BODY_BYTES:
            raise _too_large()
        with _large_bodies if spool.tell() > SMALL_BODY_BYTES else nullcontext():
            spool.seek(0)
            yield spool.read()


def _too_large() -> TooLarge:
    return TooLarge("too_large", f"The body is above the limit of {MAX_BODY_BYTES >> 20} MB.")
