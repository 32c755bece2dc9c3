from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from jobs.flow.backoff import backoff, quota_delay


@given(st.integers(1, 25))
def test_the_wait_doubles_within_a_fifth_either_way_up_to_an_hour(attempt):
    nominal = min(2**attempt, 3600)
    assert 0.8 * nominal <= backoff(attempt).total_seconds() <= 1.2 * nominal


def test_runs_that_fail_together_come_back_apart():
    assert len({backoff(1) for _ in range(50)}) > 40


@given(st.timedeltas())
def test_a_quota_delay_is_between_a_second_and_a_day(asked):
    assert timedelta(seconds=1) <= quota_delay(asked) <= timedelta(days=1)
