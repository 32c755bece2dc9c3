"""Fills a Markdown template into a PDF. It touches no database, and reads no file but its font."""

from jobs.flow.expressions import Scope
from jobs.records.pdf.filling import fill
from jobs.records.pdf.pages import Pdf, typeset

__all__ = ["Pdf", "render_pdf"]


def render_pdf(text: str, scope: Scope, title: str, unknown: frozenset[str] = frozenset()) -> Pdf:
    """Raises PermanentError. A preview names the parts of the scope that are `unknown` to it."""
    return typeset(fill(text, scope, unknown), title)
