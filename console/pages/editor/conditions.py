"""The rules' condition builder, over data that has no declared fields.

A field is typed or picked, and its sample says which comparisons suit it.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any

from console.pages.editor.previews import Preview, preview_of
from console.pages.rules.builder import TYPE_OF_VALUE, Row, Subject
from console.pages.rules.controls import Control, Posted, read_value
from jobs.flow.conditions import (
    Clause,
    Code,
    Comparison,
    Condition,
    Gap,
    read_clauses,
    write_condition,
)
from jobs.flow.expressions import BadExpression, Scope, as_text, compile_expression
from jobs.flow.failures import StepError
from jobs.flow.forms import FieldType, FormField

# Stands where no value is given yet. Nothing has this name, so the draft cannot be published.
_UNGIVEN = Code("a_value")
_BLANK = Clause("", Comparison.IS, "")
_ON_TEXT = (Comparison.IS, Comparison.IS_NOT, Comparison.CONTAINS, Comparison.LACKS)
_ONE_EXPRESSION = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
_GROUPED = re.compile(r"[-+]?[\d.]+(?:[,'\s][\d.]+)+")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True, slots=True)
class Clauses:
    rows: list[Row]
    any_of: bool
    scope: Scope

    @property
    def written(self) -> str | None:
        given = [
            replace(row.clause, value=_UNGIVEN) if self.fault_in(row) else row.clause
            for row in self.rows
            if row.clause.path
        ]
        return write_condition(Condition(tuple(given), self.any_of)) or None

    @property
    def is_unfinished(self) -> bool:
        return any(map(self.fault_in, self.rows))

    def fault_in(self, row: Row) -> str | None:
        clause = row.clause
        if not (clause.path and clause.comparison.takes_value):
            return None
        wants_number = (
            clause.comparison not in _ON_TEXT or row.subject.field.type is FieldType.NUMBER
        )
        if wants_number and isinstance(clause.value, str) and _GROUPED.fullmatch(clause.value):
            return "Write a number such as 1250.50, with no separator."
        return None if row.value else "Give a value to compare with."

    def verdict_on(self, row: Row) -> Preview | None:
        with suppress(BadExpression):
            test = compile_expression(write_condition(Condition((row.clause,))))
            return preview_of(test, self.scope, decides=True) if row.clause.path else None
        return None


def clauses_of(control: Control, scope: Scope) -> Clauses | None:
    """None when the condition is richer than clauses."""
    source = as_text(control.written)
    blank = Condition((_BLANK,) if control.required else ())
    if (condition := read_clauses(source) if source.strip() else blank) is None:
        return None
    clauses = (replace(c, value="") if c.value == _UNGIVEN else c for c in condition.clauses)
    rows = [Row(clause, _subject(clause.path, scope)) for clause in clauses]
    return Clauses(rows, condition.any_of, scope)


def posted_clauses(control: Control, posted: Posted, scope: Scope) -> Clauses:
    """With the button that was pressed, if any. A clause that nobody touched stays as it was."""
    before = clauses_of(control, scope)
    names = (f"{control.name}.clause.{number}" for number in count())
    rows = [
        _read_row(posted, name, before.rows if before else [], scope)
        for name in takewhile(lambda name: f"{name}.path" in posted, names)
    ]
    pressed = posted.get("press", "")
    rows = [row for number, row in enumerate(rows) if pressed != f"remove clause {number}"]
    if pressed == "add clause" or (control.required and not rows):
        rows.append(Row(_BLANK, _subject("", scope)))
    return Clauses(rows, posted.get("joint") == "any", scope)


def _read_row(posted: Posted, name: str, before: list[Row], scope: Scope) -> Row:
    path, text = posted[f"{name}.path"].strip(), posted.get(f"{name}.value", "")
    path = found[1] if (found := _ONE_EXPRESSION.fullmatch(path)) else path
    comparison = posted.get(f"{name}.comparison", Comparison.IS, Comparison)
    alike = [row for row in before if row.clause.path == path]
    for row in alike:
        if (row.clause.comparison, row.value) == (comparison, text):
            return row
    subject = _subject(path, scope)
    gap = alike[0].clause.gap if alike else Gap.NEVER
    return Row(Clause(path, comparison, _value(text, comparison, subject), gap), subject)


def _value(text: str, comparison: Comparison, subject: Subject) -> Any:
    if found := _ONE_EXPRESSION.fullmatch(text.strip()):
        return Code(found[1] if re.fullmatch(r"[\w.\[\]\"-]+", found[1]) else f"({found[1]})")
    is_text = subject.field.type is FieldType.TEXT and comparison in _ON_TEXT
    if is_text and (subject.is_known or comparison in _ON_TEXT[2:]):
        return text
    value = read_value(text.strip())
    return value if type(value) in (str, *TYPE_OF_VALUE) else text


def _subject(path: str, scope: Scope) -> Subject:
    found = None
    with suppress(BadExpression, StepError):
        found = compile_expression(path).evaluate(scope)
    is_day = isinstance(found, str) and _DAY.fullmatch(found)
    kind = FieldType.DATE if is_day else TYPE_OF_VALUE.get(type(found), FieldType.TEXT)
    return Subject(path, FormField(name="value", type=kind), Gap.NEVER, found is not None)
