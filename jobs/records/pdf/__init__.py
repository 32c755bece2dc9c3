"""Fills a Markdown template into a PDF. It touches no database, and reads no file but its font."""

from dataclasses import dataclass

from jobs.flow.expressions import Scope
from jobs.records.pdf.filling import fill


@dataclass(frozen=True, slots=True)
class Pdf:
    content: bytes
    pages: int


def render_pdf(text: str, scope: Scope, title: str, unknown: frozenset[str] = frozenset()) -> Pdf:
    """Raises PermanentError. A preview names the parts of the scope that are `unknown` to it."""
    from jobs.records.pdf.pages import typeset  # noqa: PLC0415 (ReportLab is large)

    return Pdf(*typeset(fill(text, scope, unknown), title))
