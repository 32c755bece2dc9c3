"""Reads a column as a field's values. Its date order or decimal sign comes from all its cells."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from jobs.flow.expressions import as_text
from jobs.flow.expressions.showing import preview
from jobs.flow.forms import FieldType
from jobs.flow.record_types import RecordField
from jobs.records.sheets import spellings
from jobs.records.sheets.grid import Broken, Cell, is_blank

_TRUTHS = dict.fromkeys("1 y t x ✓ ✔ oui vrai ja wahr si sí".split(), True)
_TRUTHS |= dict.fromkeys("0 n f non faux nein falsch".split(), False)
_CONVENTIONS = {
    "day_first": "with the day first",
    "month_first": "with the month first",
    "point": "with a decimal point",
    "comma": "with a decimal comma",
}


@dataclass(frozen=True, slots=True)
class Doubt:
    """A cell that can be read in several ways, when its column does not settle which."""

    readings: Mapping[str, Any]

    def describe(self) -> str:
        return " or ".join(dict.fromkeys(map(_shown, self.readings.values())))


def read_column(field: RecordField, cells: Sequence[Cell], chosen: str | None) -> list[Any]:
    """For each cell None, a Broken, a Doubt, or a value that the field has yet to check."""
    read: Mapping[Any, Any] = {}
    typed = dict.fromkeys(cell for cell in cells if isinstance(cell, str) and cell.strip())
    if field.type is FieldType.DATE:
        read = _settled({text: _tried(spellings.read_day, text) for text in typed}, chosen)
    elif field.type in (FieldType.NUMBER, FieldType.MONEY):
        read_number = _number_reader(field.currency)
        read = _settled({text: _tried(read_number, text) for text in typed}, chosen)
    return [read[cell] if cell in read else _plain(field, cell) for cell in cells]


def _plain(field: RecordField, cell: Cell) -> Any:
    if is_blank(cell):
        return None
    if isinstance(cell, date):
        return cell.isoformat(" ") if isinstance(cell, datetime) else cell.isoformat()
    if isinstance(cell, Broken):
        return cell
    text = as_text(cell)
    if field.type is FieldType.DATE:
        day = _tried(spellings.read_day, text)
        return day if isinstance(day, Broken) else day["day_first"].isoformat()
    return _TRUTHS.get(text.strip().lower(), text) if field.type is FieldType.BOOLEAN else text


def _tried(read: Callable[[str], dict[str, Any]], text: str) -> dict[str, Any] | Broken:
    try:
        return read(text)
    except ValueError as error:
        return Broken(f"{preview(text)} {error}.")


def _number_reader(currency: str | None) -> Callable[[str], dict[str, Any]]:
    """With no currency of its own, a column has the first one that is written in it."""

    def read(text: str) -> dict[str, Any]:
        nonlocal currency
        readings, written = spellings.read_number(text)
        currency = currency or written
        if written and spellings.currencies_differ(currency, written):
            raise ValueError(f"is in another currency than this column, which is in {currency}")
        return readings

    return read


def _settled(found: Mapping[str, dict[str, Any] | Broken], chosen: str | None) -> dict[str, Any]:
    readable = [set(each) for each in found.values() if not isinstance(each, Broken)]
    fitting = {chosen} if chosen else set.intersection(*readable) if readable else set()

    def settle(text: str, readings: dict[str, Any]) -> Any:
        if chosen and chosen not in readings:
            return Broken(f"{preview(text)} cannot be read {_CONVENTIONS[chosen]}.")
        left = {way: value for way, value in readings.items() if way in fitting or not fitting}
        first, *others = left.values()
        if any(other != first for other in others):
            return Doubt(left)
        return first.isoformat() if isinstance(first, date) else first

    return {
        text: each if isinstance(each, Broken) else settle(text, each)
        for text, each in found.items()
    }


def _shown(value: Any) -> str:
    return f"{value.day} {value:%B %Y}" if isinstance(value, date) else as_text(value.normalize())
