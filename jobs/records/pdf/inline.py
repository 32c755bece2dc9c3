"""A paragraph of Markdown as ReportLab's own markup, in which only the tags made here are tags."""

import re
from html import escape, unescape

from markdown_it.tree import SyntaxTreeNode
from reportlab.lib.styles import ParagraphStyle

from jobs.records.pdf.filling import unsealed
from jobs.records.pdf.font import REGULAR, printable

BODY = ParagraphStyle(
    "body", fontName=REGULAR, bulletFontName=REGULAR, fontSize=10, leading=14.5, spaceAfter=8
)
BREAK = "<br/>"
_TAGS = {"strong": "b", "em": "i", "softbreak": "br", "hardbreak": "br"}


def markup_of(block: SyntaxTreeNode) -> str:
    """`block` is a paragraph, a heading or a table's cell."""
    return "".join(map(_markup, block.children))


def lines_of(markup: str) -> list[str]:
    """As plain text."""
    return [unescape(re.sub("<[^>]*>", "", line)) for line in markup.split(BREAK)]


def _markup(node: SyntaxTreeNode) -> str:
    if node.type == "text":
        return re.sub(r"\r\n|[\r\n]", BREAK, escape(printable(unsealed(node.content)), quote=False))
    if (tag := _TAGS.get(node.type)) == "br":
        return BREAK
    return f"<{tag}>{markup_of(node)}</{tag}>" if tag else markup_of(node)
