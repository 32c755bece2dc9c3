"""What a polled service hands over: pages of items, each with the cursor that follows it."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from jobs.flow.failures import StepError
from models.values import dumps


class Stage(StrEnum):
    """What a listing holds. A new trigger goes through the first three, and then follows."""

    SURVEY = "survey"  # what has not changed since it began, for later edits to be compared with
    CATCH_UP = "catch_up"  # what has; the survey may have read some of it after the change
    FOLLOW = "follow"  # what has changed since the listing before
    RECHECK = "recheck"  # all that has changed since it began, for edits that showed very late


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    shown: Any  # what a run reads as `trigger.item`
    values: Mapping[str, Any]  # by field name, in a form that changes only when someone edits it


@dataclass(frozen=True, slots=True)
class Page:
    """It may repeat items. Only those whose values differ from the last time count as changed."""

    cursor: dict[str, Any]
    stage: Stage
    is_last: bool
    items: Sequence[Item] = ()
    # The name of each field that counts, by an id that outlasts a renaming.
    fields: Mapping[str, str] = field(default_factory=dict)
    # The ids of those whose values may differ with no edit, as after an option is renamed.
    redefined: Collection[str] = ()


class Rewound(StepError):
    """A failure after which the listing has to go on from an earlier cursor."""

    def __init__(self, cause: StepError, cursor: dict[str, Any]) -> None:
        super().__init__(cause.code, cause.message, hint=cause.hint)
        self.cursor = cursor


def digest_of(value: Any) -> str | None:
    """None for an empty field. 64 bits suffice, as only two values of one field are compared."""
    if value is None or value is False or value in ("", []):
        return None
    return hashlib.blake2b(dumps(value).encode(), digest_size=8).hexdigest()
