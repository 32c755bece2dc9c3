"""The longest that a step may wait, which the instance sets."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator

from jobs.flow.fields import Duration
from models.settings import settings


def longest_wait() -> timedelta:
    return timedelta(days=settings().wait_max_days)


def check_wait(duration: timedelta) -> timedelta:
    if duration > longest_wait():
        raise ValueError(f"A wait lasts {settings().wait_max_days} days at most (WAIT_MAX_DAYS).")
    return duration


CappedDuration = Annotated[Duration, AfterValidator(check_wait)]
