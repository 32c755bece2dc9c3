"""Sets filled-in Markdown on numbered A4 pages."""

import io
import threading
from collections.abc import Iterator
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Flowable,
    Frame,
    HRFlowable,
    PageTemplate,
    Paragraph,
    Spacer,
)
from reportlab.platypus.doctemplate import LayoutError

from jobs.flow.failures import PermanentError
from jobs.records.pdf.filling import MAX_PAGES, too_long
from jobs.records.pdf.font import BOLD, REGULAR, load_font
from jobs.records.pdf.inline import BODY, lines_of, markup_of
from jobs.records.pdf.parsing import parse
from jobs.records.pdf.tables import RULE, table_of

PAGE_BREAK = "[page break]"

_MARGIN, _INDENT = 20 * mm, 18
_WIDTH, _HEIGHT = (side - 2 * _MARGIN for side in A4)
_HEADING_SIZES = {"h1": 20, "h2": 14}
# Room for a heading and the first lines below it.
_KEPT_WITH_HEADING = 90
# ReportLab's fonts are shared, and it keeps its place in a font's file while it embeds one.
_ONE_AT_A_TIME = threading.Lock()


class _TooManyPages(Exception):
    """ReportLab rebuilds what passes through it from a message alone, which a StepError is not."""


def typeset(markdown: str, title: str) -> tuple[bytes, int]:
    tree = parse(markdown)
    file = io.BytesIO()
    frame = Frame(_MARGIN, _MARGIN, _WIDTH, _HEIGHT, 0, 0, 0, 0)
    document = BaseDocTemplate(
        file,
        pagesize=A4,
        pageTemplates=[PageTemplate(frames=[frame], onPage=_start_page)],
        title=title,
        author="",
        subject="",
        creator="Runwell",
        initialFontName=REGULAR,
    )
    with _ONE_AT_A_TIME:
        load_font()
        try:
            document.build(list(_blocks(tree, 0)) or [Spacer(0, 0)], canvasmaker=_NumberedCanvas)
        except _TooManyPages:
            raise too_long() from None
        except LayoutError:
            message = "Part of the document, such as a table's header, does not fit on a page."
            raise PermanentError("bad_template", message) from None
    return file.getvalue(), document.page


def _blocks(parent: SyntaxTreeNode, indent: float, bullet: str | None = None) -> Iterator[Flowable]:
    for node in parent.children:
        if node.type == "paragraph":
            yield _paragraph(node, indent, bullet)
        elif node.type == "heading":
            size = _HEADING_SIZES.get(node.tag, 11)
            style = ParagraphStyle("heading", BODY, fontName=BOLD, fontSize=size, spaceBefore=12)
            style.leading, style.spaceAfter = size * 1.35, size / 2
            yield CondPageBreak(_KEPT_WITH_HEADING)
            yield Paragraph(markup_of(node), style)
        elif node.type == "table":
            yield table_of(node, _WIDTH)
        elif node.type == "hr":
            yield HRFlowable("100%", 0.5, color=RULE, spaceBefore=4, spaceAfter=10)
        elif node.type == "blockquote":
            yield from _blocks(node, indent + _INDENT)
        else:
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                mark = f"{number}." if node.type == "ordered_list" else "•"
                yield from _blocks(item, indent + _INDENT, mark)
            yield Spacer(0, 0 if indent else 5)
        bullet = None


def _paragraph(node: SyntaxTreeNode, indent: float, bullet: str | None) -> Flowable:
    if node.children[0].content.lower() == PAGE_BREAK:
        return CondPageBreak(_HEIGHT - 1)  # which does nothing at the top of a page
    style = ParagraphStyle("text", BODY, leftIndent=indent, bulletIndent=indent - _INDENT)
    style.spaceAfter = 3 if node.hidden else BODY.spaceAfter  # hidden in a list with no gaps
    markup = markup_of(node)
    return Paragraph(markup, style, bullet) if any(lines_of(markup)) else Spacer(0, 0)


def _start_page(canvas: Canvas, document: Any) -> None:
    if document.page > MAX_PAGES:
        raise _TooManyPages
    canvas.doForm(f"footer{document.page}")


class _NumberedCanvas(Canvas):
    def save(self) -> None:
        """Each page refers to its footer, which is drawn only now that the count is known."""
        count = self.getPageNumber() - 1
        for page in range(1, count + 1):
            self.beginForm(f"footer{page}")
            self.setFont(REGULAR, 8)
            self.setFillGray(0.4)
            self.drawCentredString(A4[0] / 2, _MARGIN / 2, f"{page} / {count}" if count > 1 else "")
            self.endForm()
        super().save()
