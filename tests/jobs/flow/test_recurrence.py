import json
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.flow.recurrence import Cron, Interval, read_cron


def test_the_public_cases_of_debians_rule_pass(shared_data):
    cases = json.loads((shared_data / "cron.json").read_text())["cases"]
    cases = [case for case in cases if case["matches_debian_rule"]]
    for case in cases:
        cron = Cron(read_cron(case["expression"]), ZoneInfo(case["zone"]))
        expected = [datetime.fromisoformat(each) for each in case["expected"]]
        assert (
            list(islice(cron.after(datetime.fromisoformat(case["start"])), len(expected)))
            == expected
        ), case
    assert len(cases) == 65


@given(
    st.sampled_from(["30 2 * * *", "*/20 * * * *", "0 */2 * * *", "0,30 1-3 * * *", "15 * * * *"]),
    st.sampled_from(["Europe/Paris", "America/New_York", "Australia/Lord_Howe"]),
    st.sampled_from(
        ["2027-03-13", "2027-03-27", "2027-04-03", "2027-10-02", "2027-10-30", "2027-11-06"]
    ),
)
def test_going_on_from_each_occurrence_gives_the_next(line, zone, eve):
    cron = Cron(line, ZoneInfo(zone))
    times = list(islice(cron.after(datetime.fromisoformat(eve).replace(hour=12, tzinfo=UTC)), 60))
    assert all(earlier < later == next(cron.after(earlier)) for earlier, later in pairwise(times))


@pytest.mark.parametrize(
    ("minutes", "words"), [(1, "Every minute"), (90, "Every 90 minutes"), (2880, "Every 2 days")]
)
def test_an_interval_is_said_in_words(minutes, words):
    assert Interval(timedelta(minutes=minutes), ZoneInfo("UTC")).in_words() == words
