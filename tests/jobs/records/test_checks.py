from datetime import timedelta

from jobs.records.checks import daily_checks
from models import clock
from tests.support.estate import BOOKING

CHECKS = [
    {"event": "due_soon", "field": "due", "when": "due", "days": 3},
    {
        "event": "overdue",
        "field": "due",
        "when": "overdue",
        "days": [1, 7],
        "condition": "record.status == 'open'",
    },
]


def in_days(days):
    return (clock.now().date() + timedelta(days)).isoformat()


def raised(estate):
    counts = (each.payload["details"] for each in estate.events())
    return [each.get("days_overdue") or -each["days_until"] for each in counts]


def test_each_stage_is_raised_once_and_a_missed_day_is_made_up(estate, runwell):
    estate.define("booking", BOOKING | {"checks": CHECKS})
    for event in ("due_soon", "overdue"):
        estate.rule(slug=event, when="event", event=event)
    booking = estate.book(due=in_days(5))
    estate.book(due=in_days(-3), status="cancelled")
    estate.book()

    for days in (0, 2, 0, 1, 2, 1, 1, 9, 1):
        runwell.travel(days=days)
        list(daily_checks())
    assert raised(estate) == [-3, 1, 11]
    assert {each.origin for each in estate.events()} == {"scheduler"}

    estate.change(booking, due=in_days(1))
    list(daily_checks())
    assert raised(estate)[3:] == [-1]
