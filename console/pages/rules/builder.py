"""The condition builder: a row for each clause, with the controls that suit its field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from console.pages.rules.controls import Posted
from jobs.flow.conditions import Clause, Code, Comparison, Condition, Gap, read_condition
from jobs.flow.expressions import as_text
from jobs.flow.forms import FieldType, FormField, read_answer
from jobs.flow.record_types import Definition, RecordField
from jobs.refusals import Invalid

_EQUALITY = {Comparison.IS: "is", Comparison.IS_NOT: "is not"}
_PRESENCE = {Comparison.EMPTY: "is empty", Comparison.FILLED: "is not empty"}
_OF_TEXT = _EQUALITY | {Comparison.CONTAINS: "contains", Comparison.LACKS: "does not contain"}
_OF_NUMBERS = {
    Comparison.AT_LEAST: "is at least",
    Comparison.ABOVE: "is above",
    Comparison.AT_MOST: "is at most",
    Comparison.BELOW: "is below",
} | _EQUALITY
_OF_DATES = {
    Comparison.AT_LEAST: "is on or after",
    Comparison.ABOVE: "is after",
    Comparison.AT_MOST: "is on or before",
    Comparison.BELOW: "is before",
    Comparison.PAST: "is in the past",
    Comparison.TODAY: "is today",
    Comparison.FUTURE: "is in the future",
} | _EQUALITY
_WORDS = _OF_DATES | _OF_NUMBERS | _OF_TEXT | _PRESENCE
_COMPARISONS: dict[FieldType, dict[Comparison, str]] = {
    FieldType.NUMBER: _OF_NUMBERS,
    FieldType.MONEY: _OF_NUMBERS,
    FieldType.DATE: _OF_DATES,
    FieldType.BOOLEAN: _EQUALITY,
    FieldType.CHOICE: _EQUALITY,
    FieldType.LINK: {},
}
TYPE_OF_VALUE = {int: FieldType.NUMBER, Decimal: FieldType.NUMBER, bool: FieldType.BOOLEAN}


@dataclass(frozen=True, slots=True)
class Subject:
    """Something that a clause can be about."""

    label: str
    field: FormField
    gap: Gap
    is_known: bool = True  # whether its type is

    @property
    def comparisons(self) -> dict[Comparison, str]:
        if not self.is_known:
            return _OF_TEXT | _WORDS
        return _COMPARISONS.get(self.field.type, _OF_TEXT) | _PRESENCE

    def read(self, text: str) -> Any:
        """Raises `Invalid`. Part of an address is a fair thing to look for, so it is only text."""
        if self.field.type in (FieldType.TEXT, FieldType.LONG_TEXT, FieldType.EMAIL):
            return text
        return read_answer(self.field.model_copy(update={"required": True}), text)


@dataclass(frozen=True, slots=True)
class Row:
    clause: Clause
    subject: Subject

    @property
    def comparisons(self) -> dict[Comparison, str]:
        own = self.clause.comparison
        return self.subject.comparisons | {own: self.subject.comparisons.get(own, _WORDS[own])}

    @property
    def value(self) -> str:
        value = self.clause.value
        return f"{{{{ {value} }}}}" if isinstance(value, Code) else as_text(value)

    @property
    def is_day(self) -> bool:
        """Whether a date picker can hold the value, which it would otherwise drop."""
        is_iso = not self.value or (not self.fault and self.subject.read(self.value) == self.value)
        return self.subject.field.type is FieldType.DATE and is_iso

    @property
    def fault(self) -> str | None:
        """A value that its field can never have would fail only once a record met it."""
        try:
            if self.clause.comparison.takes_value:
                self.subject.read(self.value)
        except Invalid as error:
            return error.message if self.value else "Give a value to compare with."
        return None


@dataclass(frozen=True, slots=True)
class Builder:
    subjects: dict[str, Subject]  # by path
    condition: Condition

    @property
    def rows(self) -> list[Row]:
        return [Row(clause, self.subjects[clause.path]) for clause in self.condition.clauses]

    def new_clause(self, path: str) -> Clause:
        subject = self.subjects[path]
        comparison = next(iter(subject.comparisons))
        first = {FieldType.BOOLEAN: True}.get(subject.field.type, [*subject.field.options, ""][0])
        return Clause(path, comparison, first, subject.gap)

    def as_posted(self, posted: Posted) -> Condition:
        clauses = (self._read(row, posted, f"clause.{n}") for n, row in enumerate(self.rows))
        joint = posted.get("joint", "any" if self.condition.any_of else "all")
        return Condition(tuple(clauses), joint == "any")

    def _read(self, row: Row, posted: Posted, name: str) -> Clause:
        clause, path = row.clause, posted.get(f"{name}.path", "")
        if path != clause.path:
            return self.new_clause(path) if path in self.subjects else clause
        chosen, text = posted.get(f"{name}.comparison"), posted.get(f"{name}.value", row.value)
        comparison = next((each for each in row.comparisons if each == chosen), clause.comparison)
        if (comparison, text) == (clause.comparison, row.value):
            return clause
        try:
            value = row.subject.read(text)
        except Invalid:
            value = text
        return Clause(path, comparison, value, row.subject.gap)


def builder_for(rule: dict[str, Any], definitions: Mapping[str, Definition]) -> Builder | None:
    """None when the condition is richer than clauses."""
    source = as_text(rule.get("condition"))
    condition = read_condition(source) if source.strip() else Condition(())
    if condition is None:
        return None
    subjects = dict(_subjects(rule, definitions))
    for clause in condition.clauses:
        field = FormField(name="value", type=TYPE_OF_VALUE.get(type(clause.value), FieldType.TEXT))
        subjects.setdefault(clause.path, Subject(clause.path, field, Gap.MISSING))
    return Builder(subjects, condition)


def _subjects(
    rule: dict[str, Any], definitions: Mapping[str, Definition]
) -> Iterator[tuple[str, Subject]]:
    definition = definitions.get(as_text(rule.get("record")))
    fields: list[RecordField] = definition.fields if definition else []
    for field in fields:
        # Even a required field is empty in the records that are older than the field.
        yield f"record.{field.name}", Subject(field.caption, field, Gap.NULL)
    for link in fields:
        linked = definitions.get(link.target or "")
        for field in linked.fields if linked else ():
            subject = Subject(f"{link.caption}: {field.caption}", field, Gap.MISSING)
            yield f"record.{link.name}.{field.name}", subject
    for field in fields if rule.get("when") == "updated" else ():
        subject = Subject(f"{field.caption}, before it changed", field, Gap.MISSING)
        yield f"trigger.changes.{field.name}.old", subject
    for check in (check for each in definitions.values() for check in each.checks):
        if check.event == rule.get("event"):
            name = "days_overdue" if check.when == "overdue" else "days_until"
            days = FormField(name=name, type=FieldType.NUMBER)
            yield f"trigger.details.{name}", Subject(days.caption, days, Gap.MISSING)
