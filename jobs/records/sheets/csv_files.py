"""CSV, as spreadsheets save it and as they can safely open it."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import IO

from jobs.flow.expressions import as_text
from jobs.records.sheets.grid import Cell, Row, filled_rows
from jobs.refusals import Unreadable

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
# As a table is pasted from a chat or a wiki.
_FENCED = re.compile(r"```\w*(\r?\n.*\n)```\s*", re.DOTALL)
# Where a formula could start: at the front of a cell, or where a spreadsheet that expects another
# separator would cut it. An apostrophe goes there, even before another, so reading can undo it.
_STARTS = (("^", r"(?=['\s]*[-+=@])"), (r"(?<=[;\t\r\n])", "(?='*=)"))
_UNGUARDED = re.compile("|".join(before + after for before, after in _STARTS))
_GUARD = re.compile("|".join(f"{before}'{after}" for before, after in _STARTS))


def read_csv(content: bytes) -> dict[str, Iterator[Row]]:
    """The rows that each likely separator would give."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        message = f"The file is not xlsx, and its line {line} is not UTF-8 text."
        advice = "In Excel, choose File → Save As, and the type 'CSV UTF-8' or 'Excel Workbook'."
        raise Unreadable("unreadable", f"{message} {advice}") from None
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if declared := _DECLARED.match(text):  # Excel hides this line, so it is not counted
        return {declared[1]: filled_rows(_lines(text[declared.end() :], declared[1]))}
    return {separator: filled_rows(_lines(text, separator)) for separator in _SEPARATORS}


def write_csv(rows: Iterable[Sequence[Cell | None]], file: IO[bytes]) -> None:
    text = codecs.getwriter("utf-8-sig")(file)  # with no BOM, Excel assumes a local code page
    plain, quoted = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [_written(cell) for cell in row]
        # Spaces after a separator are kept only inside quotes.
        (quoted if any(cell.startswith(" ") for cell in cells) else plain).writerow(cells)


def _lines(text: str, separator: str) -> Iterator[list[str]]:
    lines = (found[0] for found in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text))
    count = 0
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            count += 1
            yield [_GUARD.sub("", cell) if "'" in cell else cell for cell in cells]
    except csv.Error:
        message = f"Row {count + 1} has a quotation mark that is not closed, or text after one,"
        message += f" or a cell of more than {csv.field_size_limit():,} characters."
        raise Unreadable("unreadable", message) from None


def _written(cell: Cell | None) -> str:
    if isinstance(cell, str):
        return _UNGUARDED.sub("'", cell)
    return cell.isoformat() if isinstance(cell, date) else as_text(cell)
