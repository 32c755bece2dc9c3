from dataclasses import dataclass
from datetime import datetime

from models.alert import AlertKind
from models.settings import settings


@dataclass(frozen=True, slots=True)
class Trouble:
    """Something that is wrong at this moment. An `Alert` is one spell of it."""

    kind: AlertKind
    subject: str
    title: str
    detail: str
    path: str


def when(moment: datetime) -> str:
    """A message is read later and by several people, so it names the day and the zone."""
    return f"{moment.astimezone(settings().timezone):%-d %b %Y, %H:%M %Z}"
