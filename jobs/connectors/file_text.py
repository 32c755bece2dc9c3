"""The text in a PDF or a text file, for a language model to read."""

import logging
import time
from collections.abc import Iterator
from datetime import timedelta
from io import BytesIO
from typing import Any

from jobs.flow.decoding import Undecodable, decode_text
from jobs.flow.failures import PermanentError
from jobs.flow.reading import well_formed

# It would quote the file at each flaw that it steps over.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

# Readers accept a PDF's signature this far into the file.
_SIGNATURE_WITHIN = 1024


class _OutOfTime(BaseException):
    """pypdf swallows an Exception that is raised inside a page's forms."""


def text_in(
    name: str, media_type: str, content: bytes, timeout: timedelta, charset: str | None = None
) -> Iterator[str]:
    """A page at a time. Nothing for another kind of file, such as the logo in a signature."""
    # Senders often label a file application/octet-stream.
    says_pdf = media_type == "application/pdf" or name.lower().endswith(".pdf")
    if says_pdf or b"%PDF-" in content[:_SIGNATURE_WITHIN]:
        yield from _pages(name, content, time.monotonic() + timeout.total_seconds())
    elif media_type.startswith("text/") or name.lower().endswith((".txt", ".csv", ".json", ".xml")):
        try:
            yield decode_text(content, media_type, charset or "")
        except Undecodable as error:
            raise _unreadable(name, error.cause, "Save it as UTF-8.") from None


def _pages(name: str, content: bytes, deadline: float) -> Iterator[str]:
    import pypdf  # noqa: PLC0415 - slow to load, and seldom needed

    def watch_the_time(*_: Any) -> None:
        if time.monotonic() > deadline:
            raise _OutOfTime

    has_text = False
    try:
        for page in pypdf.PdfReader(BytesIO(content)).pages:
            watch_the_time()
            if text := page.extract_text(visitor_operand_before=watch_the_time).strip():
                has_text = True
                yield well_formed(text)
    except _OutOfTime:
        raise _unreadable(name, "takes too long to read", "Raise the step's timeout.") from None
    except pypdf.errors.FileNotDecryptedError:
        raise _unreadable(name, "needs a password", "Ask for a copy without one.") from None
    except Exception:  # a damaged file brings out every kind of error
        raise _unreadable(name, "is damaged, or is not a PDF", "Ask for it again.") from None
    if not has_text:
        raise _unreadable(name, "holds no text", "It may be a scan, which needs OCR first.")


def _unreadable(name: str, cause: str, hint: str) -> PermanentError:
    return PermanentError("unreadable_file", f"The file '{name[:120]}' {cause}.", hint=hint)
