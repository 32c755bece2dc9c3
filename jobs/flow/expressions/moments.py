"""Reading a date or a time, however it is spelled, as long as it can mean only one thing."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from babel.dates import get_day_names, get_month_names

from jobs.flow.expressions.kinds import is_number
from jobs.flow.expressions.showing import describe, preview

_LONGEST_SPELLING = 100
# As seconds this is the year 5138, and as milliseconds 1973, so the two cannot be confused.
_MILLISECONDS_FROM = 10**11
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_UNIX = re.compile(r"[0-9]{9,13}(?:\.[0-9]+)?")
_COMPACT = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d|\d{8}")
_ISO = re.compile(rf"(?:{_ISO_DAY.pattern})[T ]\d\d:?\d\d[\d:.,]*(?:Z|[-+][\d:]+)?")
_RFC_2822 = re.compile(
    r"(?:\w{3}, ?)?\d\d? \w{3} \d{2,4} \d\d?:\d\d(?::\d\d)? "
    r"(?:[-+]\d{4}|UTC?|GMT|[ECMP][SD]T)(?: \(.*\))?"
)
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?)(?:[:h](\d\d)(?::(\d\d)(\.\d+)?)?|h|(?= ?[ap]\.?m))(?: ?([ap])\.?m\.?)?"
    r"(?: ?(z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?)$"
)


def read_moment(value: Any, timezone: str) -> datetime:
    """A time with no offset is in `timezone`, and a day alone is its start. Raises ValueError."""
    return in_zone(read_date(value), zone_named(timezone))


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{preview(name)} is not a time zone like Europe/Paris.") from None


def in_zone(when: date, zone: tzinfo) -> datetime:
    """A time that the clocks skip moves on by the gap; one that they repeat is the first."""
    moment = when if isinstance(when, datetime) else datetime.combine(when, time())
    try:
        aware = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        return aware.astimezone(UTC).astimezone(zone)
    except OverflowError:
        raise ValueError(f"{when.isoformat()} is too near the end of the calendar.") from None


def read_date(value: Any) -> date:
    """A date for a day alone, else a datetime, which is naive if no offset was given."""
    with suppress(OverflowError, _Unreadable):
        if is_number(value):
            return _from_number(value)
        if isinstance(value, str) and len(value) <= _LONGEST_SPELLING:
            return _from_text(" ".join(value.split()))
    raise ValueError(
        f"Cannot read {describe(value)} as a date like 2026-03-31 or 2026-03-31T09:00."
    )


def read_clock(text: str) -> time:
    found = _CLOCK.fullmatch(text.strip().lower())
    if found and not (found[6] or found[7]):
        with suppress(_Unreadable):
            return _clock(found)
    raise ValueError(f"{preview(text)} is not a time of day like 09:00.")


class _Unreadable(Exception):
    pass


def _from_number(number: int | Decimal) -> datetime:
    if _COMPACT.fullmatch(str(number)):
        raise ValueError(f"{number} may be a day or Unix seconds. For a day, add `| string`.")
    scale = 1000 if number >= _MILLISECONDS_FROM else 1_000_000
    return _EPOCH + timedelta(microseconds=int(number * scale))


def _from_text(text: str) -> date:
    with suppress(ValueError):
        if _ISO_DAY.fullmatch(text):
            return date.fromisoformat(text)
        if _ISO.fullmatch(text.upper()):
            return datetime.fromisoformat(text.upper())
        if _UNIX.fullmatch(text):
            return _from_number(Decimal(text))
        if _RFC_2822.fullmatch(text):
            moment = parsedate_to_datetime(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)  # -0000
    lowered = text.lower()
    if clock := _CLOCK.search(lowered):
        return datetime.combine(_day(lowered[: clock.start()], text), _clock(clock))
    return _day(lowered, text)


def _clock(found: re.Match[str]) -> time:
    hour, minute, second, fraction, half, utc, offset = found.groups("")
    if half and not 1 <= int(hour) <= 12:
        raise _Unreadable
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    zone = offset or ("Z" if utc else "")
    try:
        return time.fromisoformat(f"{hours:02}:{minute or '00'}:{second or '00'}{fraction}{zone}")
    except ValueError:
        raise _Unreadable from None


def _day(text: str, typed: str) -> date:
    months, fillers = _words()
    words = re.findall(r"\d+|[^\W\d]+|[^\s,./-]", text)
    named = [months[word] for word in words if word in months]
    numbers = [word for word in words if word not in months and word not in fillers]
    if len(named) == 2 and words[0] == "mar":  # French for Tuesday
        del named[0]
    lengths = [len(number) for number in numbers]
    if len(named) + len(numbers) != 3 or lengths.count(4) != 1 or len(named) > 1:
        raise _Unreadable
    if not all(number.isdecimal() for number in numbers):
        raise _Unreadable
    year = int(numbers.pop(lengths.index(4)))
    month, day = (*named, *map(int, numbers))
    if not named and lengths[0] != 4:
        if month != day and 1 <= min(month, day) <= max(month, day) <= 12:
            raise ValueError(
                f"{preview(typed)} may have the day or the month first. "
                "Say which, like this: `| date('%d/%m/%Y')`."
            )
        month, day = sorted((month, day))
    try:
        return date(year, month, day)
    except ValueError:
        raise _Unreadable from None


@cache
def _words() -> tuple[dict[str, int], set[str]]:
    """Names of months, and the words around a date that add nothing to it."""
    months = {"sept": 9, "fevrier": 2, "aout": 8, "decembre": 12}
    fillers = {"st", "nd", "rd", "th", "er", "of", "at", "le", "à", "t"}
    for language in ("en", "fr"):
        for width in ("wide", "abbreviated"):
            for number, name in get_month_names(width, locale=language).items():
                months[name.lower().rstrip(".")] = number
            days = get_day_names(width, locale=language).values()
            fillers.update(name.lower().rstrip(".") for name in days)
    return months, fillers
