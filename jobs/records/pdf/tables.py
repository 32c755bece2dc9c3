"""A Markdown table, with columns as wide as their text needs and a header on every page."""

from typing import Any

from markdown_it.tree import SyntaxTreeNode
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_CENTER, TA_LEFT, TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Flowable, LongTable, Paragraph, Spacer

from jobs.flow.failures import PermanentError
from jobs.records.pdf.filling import MAX_PAGES, too_long
from jobs.records.pdf.font import BOLD, REGULAR
from jobs.records.pdf.inline import BODY, lines_of, markup_of

RULE = HexColor("#d0d4da")
# Past this, a column of an A4 page is too narrow for a word.
_MAX_COLUMNS = 12
_ROWS_ON_A_PAGE = 40
_SIZE, _PADDING = 9, 6
_ALIGNMENTS = {"text-align:right": TA_RIGHT, "text-align:center": TA_CENTER}


def table_of(node: SyntaxTreeNode, width: float) -> Flowable:
    """With an empty header it has no lines either, which sets blocks of text side by side."""
    rows = [row.children for part in node.children for row in part.children]
    if len(rows) > MAX_PAGES * _ROWS_ON_A_PAGE:
        raise too_long()
    if len(rows[0]) > _MAX_COLUMNS:
        raise PermanentError("bad_template", f"A table has {_MAX_COLUMNS} columns at most.")
    styles = [_style_of(cell) for cell in rows[0]]
    header, *body = ([markup_of(cell) for cell in row] for row in rows)
    commands: list[Any] = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("FONT", (0, 0), (-1, -1), REGULAR)]
    if has_header := any(header):
        body.insert(0, [f"<b>{cell}</b>" for cell in header])
        commands += [
            ("BACKGROUND", (0, 0), (-1, 0), HexColor("#eef0f3")),
            ("LINEBELOW", (0, 0), (-1, -1), 0.5, RULE),
        ]
    elif body:
        commands += [("LEFTPADDING", (0, 0), (0, -1), 0), ("RIGHTPADDING", (-1, 0), (-1, -1), 0)]
    else:
        return Spacer(0, 0)
    return LongTable(
        [list(map(Paragraph, row, styles)) for row in body],
        colWidths=_widths(body, width),
        style=commands,
        repeatRows=int(has_header),
        splitInRow=1,  # only if a row is taller than a page
        spaceBefore=4,
        spaceAfter=12,
    )


def _style_of(heading: SyntaxTreeNode) -> ParagraphStyle:
    alignment: Any = _ALIGNMENTS.get(str(heading.attrs.get("style")), TA_LEFT)
    return ParagraphStyle("cell", BODY, fontSize=_SIZE, leading=13, alignment=alignment)


def _widths(rows: list[list[str]], room: float) -> list[float]:
    """Narrow columns get all they want, so that amounts and dates stay whole. The rest share."""
    wanted = [
        max(stringWidth(line, BOLD, _SIZE) for cell in column for line in lines_of(cell))
        + 2 * _PADDING
        + 1
        for column in zip(*rows, strict=True)
    ]
    if sum(wanted) <= room:
        return [each * room / sum(wanted) for each in wanted]
    widths = wanted.copy()
    for done, place in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[place] = min(wanted[place], room / (len(wanted) - done))
        room -= widths[place]
    return widths
