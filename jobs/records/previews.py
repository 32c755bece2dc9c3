"""Reads a spreadsheet as new records, and says what stands in the way of importing it."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from jobs.flow.expressions import as_text
from jobs.flow.expressions.showing import preview
from jobs.flow.forms import FieldType, read_answer
from jobs.flow.record_types import RecordField
from jobs.records.changing import NewRecord
from jobs.records.headings import MADE_AFRESH, Headings
from jobs.records.kinds import Kind, kind_named
from jobs.records.projects import read_project
from jobs.records.references import find_named
from jobs.records.sheets.columns import Doubt, read_column
from jobs.records.sheets.grid import Broken, Cell, column_letters, is_blank
from jobs.records.sheets.table import read_table
from jobs.refusals import Invalid, Unreadable

# As many as a person will read on one page.
MAX_PROBLEMS = 100
SAMPLE_ROWS = 10


@dataclass(frozen=True, slots=True)
class Choices:
    dates: Literal["day_first", "month_first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    ignore_columns: bool = False
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class Column:
    heading: str
    field: str | None  # a field's name, or "project"


@dataclass(frozen=True, slots=True)
class Problem:
    row: int
    column: str  # its heading, or empty for the whole row
    message: str


@dataclass(frozen=True, slots=True)
class Question:
    choice: Literal["dates", "decimal", "ignore_columns", "encoding"]
    message: str


@dataclass(frozen=True, slots=True)
class Preview:
    columns: list[Column]
    count: int
    sample: list[dict[str, Any]]
    problems: list[Problem]
    problem_count: int
    questions: list[Question]


class Reading:
    """`entries` are fit to save only if `preview` has neither problems nor questions."""

    def __init__(self, kind: Kind, content: bytes, choices: Choices) -> None:
        self.kind, self._choices, self._headings = kind, choices, Headings(kind.definition)
        table = read_table(
            content, lambda cell: bool(self._headings.name_for(cell)), choices.encoding
        )
        if table is None:
            names = ", ".join(list(kind.definition.by_name)[:8])
            message = "The file is not a CSV or xlsx table with a header that names fields of"
            raise Unreadable("no_header", f"{message} {kind.definition.name}, such as {names}.")
        self._table, self._rows = table, []
        self._problems: list[Problem] = []
        self._problem_count = 0
        self._questions: dict[str, Question] = {}
        for row in table.rows:
            if reason := table.why_not_data(row):
                self._note(row.number, "", reason)
            else:
                self._rows.append(row)
        if not table.rows:
            self._note(table.header.number, "", "There are no rows below the header.")
        self._is_export = self._headings.is_export(map(_text_of, table.header.cells))
        self._shown: list[dict[str, Any]] = [{} for _ in self._rows[:SAMPLE_ROWS]]
        columns = dict(self._columns())
        self.entries = self._entries(self._places(columns), columns)
        self.preview = Preview(
            list(columns.values()),
            len(table.rows),
            self._shown,
            self._first_problems(),
            self._problem_count,
            list(self._questions.values()),
        )

    def _columns(self) -> Iterator[tuple[int, Column]]:
        header = self._table.header
        skipped = [self._headings.built_in(name) for name in MADE_AFRESH if self._is_export]
        used: dict[int, tuple[int, Cell]] = {}
        for row in self._rows:
            for place, cell in enumerate(row.cells):
                if place not in used and not is_blank(cell):
                    used[place] = row.number, cell
        unknown = []
        for place in sorted({*range(len(header.cells)), *used}):
            heading = _text_of(header.at(place))
            column = Column(heading or column_letters(place), self._headings.name_for(heading))
            if heading or place in used:
                yield place, column
            if place in used and not column.field and heading not in skipped:
                number, cell = used[place]
                unknown.append(
                    f"{preview(column.heading)} ({preview(_text_of(cell))} in row {number})"
                )
        if unknown and not self._choices.ignore_columns:
            listed = ", ".join(unknown[:10]) + (", …" if unknown[10:] else "")
            message = f"No field matches the column{'s' * bool(unknown[1:])} {listed}."
            message += " Rename what you want to keep, or choose to ignore such columns."
            self._questions["ignore_columns"] = Question("ignore_columns", message)

    def _places(self, columns: dict[int, Column]) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, column in columns.items():
            if column.field and places.setdefault(column.field, place) != place:
                message = f"An earlier column is for '{column.field}' too. Delete or rename one."
                self._note(self._table.header.number, column.heading, message)
        return places

    def _entries(self, places: dict[str, int], columns: dict[int, Column]) -> list[NewRecord]:
        values: dict[str, list[Any]] = {}
        for field in self.kind.definition.fields:
            if (place := places.get(field.name)) is not None:
                values[field.name] = self._values(field, place, columns[place].heading)
            elif field.required and field.default is None:
                message = f"'{field.name}' is required, and no column is for it."
                self._note(self._table.header.number, field.caption, message)
            else:
                values[field.name] = [read_answer(field, field.default)] * len(self._rows)
        projects: list[Any] = [None] * len(self._rows)
        if (place := places.get(self._headings.project)) is not None:
            column = RecordField.model_construct(name=self._headings.project)  # a reserved name
            projects = self._values(column, place, columns[place].heading)
        return [
            NewRecord({name: found[index] for name, found in values.items()}, project)
            for index, project in enumerate(projects)
        ]

    def _values(self, field: RecordField, place: int, heading: str) -> list[Any]:
        cells = [row.at(place) for row in self._rows]
        # Our own export is read to the letter: its spaces, its blanks and its decimal point.
        exact = self._is_export and self._table.separator in (",", None)
        if not exact:
            cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        is_date = field.type is FieldType.DATE
        chosen = (
            self._choices.dates
            if is_date
            else self._choices.decimal or ("point" if exact else None)
        )
        read = read_column(field, cells, chosen)
        values = [
            self._checked(field, field.default if v is None and not exact else v) for v in read
        ]
        for shown, value, cell in zip(self._shown, values, cells, strict=False):
            shown[field.name] = _text_of(cell) if isinstance(value, Broken | Doubt) else value
        if field.target:
            target = kind_named(self.kind.organisation_id, field.target)
            ids = find_named(target, {value for value in values if isinstance(value, str)})
            values = [ids[value] if isinstance(value, str) else value for value in values]
        for row, cell, value in zip(self._rows, cells, values, strict=True):
            if isinstance(value, Broken):
                self._note(row.number, heading, value.reason)
            elif isinstance(value, Doubt):
                self._ask(is_date, f"{preview(cell)} in row {row.number}, column {heading},", value)
        return values

    def _checked(self, field: RecordField, value: Any) -> Any:
        if isinstance(value, Broken | Doubt):
            return value
        try:
            if field.name == self._headings.project:
                return read_project(self.kind.organisation_id, value and value[:200])
            return read_answer(field, value)
        except Invalid as error:
            quotes = value is not None and field.name != self._headings.project
            return Broken(
                f"{error.message[:-1]}, not {preview(value)}." if quotes else error.message
            )

    def _ask(self, is_date: bool, example: str, doubt: Doubt) -> None:
        choice: Literal["dates", "decimal"] = "dates" if is_date else "decimal"
        if choice not in self._questions:
            ask = (
                "Does the day or the month come first?"
                if is_date
                else "Is the decimal sign a point or a comma?"
            )
            self._questions[choice] = Question(
                choice, f"{example} may be {doubt.describe()}. {ask}"
            )

    def _note(self, row: int, column: str, message: str) -> None:
        self._problem_count += 1
        self._problems.append(Problem(row, column, message))
        if len(self._problems) > 10 * MAX_PROBLEMS:
            self._problems = self._first_problems()

    def _first_problems(self) -> list[Problem]:
        return sorted(self._problems, key=lambda problem: problem.row)[:MAX_PROBLEMS]


def _text_of(cell: Cell) -> str:
    if isinstance(cell, Broken):
        return "#"
    return (as_text(cell) if isinstance(cell, Decimal) else str(cell)).strip()
