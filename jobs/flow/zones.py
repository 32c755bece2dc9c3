from functools import cache
from zoneinfo import available_timezones

from jobs.flow.suggestions import did_you_mean


@cache
def timezones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def zone_name(typed: str) -> str:
    """The zone's proper spelling. Raises ValueError."""
    for name in timezones():
        if name.casefold() == typed.strip().casefold():
            return name
    hint = did_you_mean(typed, timezones()) or " Write one like 'Europe/Paris'."
    raise ValueError(f"Unknown time zone '{typed}'.{hint}")
