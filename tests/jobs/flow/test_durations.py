from datetime import timedelta

import pytest

from jobs.flow.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("500ms", 0.5),
        ("30s", 30),
        ("5M", 300),
        ("7d", 604_800),
        (" 1h 30 m ", 5400),
        ("1h30m", 5400),
        ("1.5h", 5400),
        ("2 Hours", 7200),
        ("0s", 0),
    ],
)
def test_a_duration_is_read_as_people_type_it(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("30", "needs a unit"),
        ("", "not a duration"),
        ("-5m", "not a duration"),
        ("1h30", "not a duration"),
        ("3 months", "not a duration"),
        ("9" * 20 + "d", "100 years"),
        ("1s" * 9999, "not a duration"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_duration_says_why(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_duration(text)
