"""What an import would save, what it would leave out, and what stands in its way."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Choices:
    dates: Literal["day_first", "month_first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    ignore_columns: bool = False
    encoding: str | None = None
    doubtful_rows: Literal["leave_out", "keep"] | None = None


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
    choice: Literal["dates", "decimal", "ignore_columns", "encoding", "doubtful_rows"]
    message: str


@dataclass(frozen=True, slots=True)
class LeftOut:
    row: int
    text: str  # the start of its cells
    reason: str


@dataclass(frozen=True, slots=True)
class Preview:
    columns: list[Column]
    count: int
    sample: list[dict[str, Any]]
    problems: list[Problem]
    problem_count: int
    questions: list[Question]
    last_rows: list[dict[str, Any]] = field(default_factory=list)  # of those after the sample
    left_out: list[LeftOut] = field(default_factory=list)
    left_out_count: int = 0
