"""Whether a text has the amount, date or address that a model says it found there.

It is generous about spelling, and so catches what was made up, not what was misread. Other types
are not checked: `EUR` may stand for "€", and 5 for "five".
"""

import re
from datetime import date
from decimal import Decimal
from typing import Any

from jobs.flow.forms import FieldType

_THOUSANDS = r"[.,'’٬\s]?"


def is_written_in(text: str, kind: FieldType, value: Any, this_year: int) -> bool:
    if kind is FieldType.EMAIL:
        return value.casefold() in text.casefold()
    if kind is FieldType.MONEY:
        return _has(text, _spellings(Decimal(value)))
    if kind is FieldType.DATE:
        day = date.fromisoformat(value)
        # A month can be a word in any language, and a year that is near often goes unsaid.
        has_year = abs(day.year - this_year) <= 1 or _has(text, f"{day.year}|{day:%y}")
        return (has_year and _has(text, str(day.day))) or _has(text, rf"{day:%Y%m%d}\d*")
    return True


def _spellings(amount: Decimal) -> str:
    whole, _, fraction = f"{amount.copy_abs():f}".partition(".")
    # Nothing comes between the last three digits, so "640,00" is not 64000.
    grouped = _THOUSANDS.join([*whole.lstrip("0")[:-3], whole.lstrip("0")[-3:]])
    if fraction := fraction.rstrip("0"):
        return rf"{grouped}\D{fraction}0*"
    return grouped or "0"


def _has(text: str, pattern: str) -> bool:
    in_ascii = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text)
    return bool(re.search(rf"(?<!\d)0*(?:{pattern})(?!\d)", in_ascii))
