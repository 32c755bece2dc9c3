"""When a schedule fires. Across a clock change, cron lines follow Debian cron's rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from jobs.flow.durations import duration_in_words

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Cron:
    line: str
    zone: ZoneInfo

    def after(self, moment: datetime) -> Iterator[datetime]:
        return (each.astimezone(UTC) for each in CronSim(self.line, moment.astimezone(self.zone)))

    @property
    def rule(self) -> str:
        return f"{self.line} {self.zone.key}"

    def in_words(self) -> str:
        return f"{CronSim(self.line, _ANY_TIME).explain()} ({self.zone.key})"


@dataclass(frozen=True, slots=True)
class Interval:
    """Counts elapsed time, so clock changes do not touch it."""

    every: timedelta
    zone: ZoneInfo

    def after(self, moment: datetime) -> Iterator[datetime]:
        return (moment.astimezone(UTC) + self.every * number for number in count(1))

    @property
    def rule(self) -> str:
        return str(self.every)

    def in_words(self) -> str:
        return f"Every {duration_in_words(self.every).removeprefix('1 ')}"


Recurrence = Cron | Interval


def read_cron(typed: str) -> str:
    """Raises ValueError, with a sentence for the person who typed it."""
    line = _NICKNAMES.get(typed.strip().lower(), " ".join(typed.split()))
    example = "'0 9 * * 1-5' is 09:00 on weekdays"
    if len(line.split()) != 5:
        fields = "minute, hour, day of the month, month and day of the week"
        raise ValueError(f"A cron line has five fields: {fields}. {example}.")
    try:
        next(CronSim(line, _ANY_TIME))
    except CronSimError as error:
        raise ValueError(f"{error} in the cron line. {example}.") from None
    except ValueError:  # CronSim hands `int` whatever looks like digits
        raise ValueError(f"A number in the cron line cannot be read. {example}.") from None
    except StopIteration:
        raise ValueError("This cron line never fires.") from None
    return line
