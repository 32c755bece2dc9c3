from collections import Counter, defaultdict
from datetime import timedelta

import pytest

from jobs.refusals import Invalid
from jobs.triggers import rate_limit
from models import clock
from models.event import Verdict
from tests.support.signing import sign


@pytest.fixture(autouse=True)
def _at_the_start_of_an_hour(runwell):
    runwell.travel(seconds=3600 - clock.now().timestamp() % 3600)


def in_another_process(monkeypatch):
    monkeypatch.setattr(rate_limit, "_windows", defaultdict(rate_limit._Window))


def test_the_limit_holds_across_processes_until_its_period_is_over(
    listen, client, runwell, stored, monkeypatch
):
    hook = listen(rate_limit="3/h")
    statuses = [client.post(hook).status_code for _ in range(2)]
    in_another_process(monkeypatch)
    answers = [client.post(hook) for _ in range(20)]

    assert statuses + [each.status_code for each in answers] == [202] * 3 + [429] * 19
    assert answers[-1].json["error"]["code"] == "rate_limited"
    assert [verdict.kind for verdict in stored(Verdict)] == ["started"] * 3 + ["rate_limited"]
    wait = timedelta(seconds=int(answers[-1].headers["Retry-After"]))
    assert wait > timedelta(minutes=59)
    runwell.travel(seconds=wait.total_seconds())
    assert client.post(hook).status_code == 202


def test_a_webhook_with_no_limit_of_its_own_has_the_highest(listen, client, monkeypatch):
    hook = listen()
    monkeypatch.setattr(rate_limit, "MAX_RATE", "100/h")
    statuses = Counter(client.post(hook).status_code for _ in range(110))

    assert statuses[202] in (100, 101) and statuses[202] + statuses[429] == 110


def test_forged_requests_use_none_of_the_allowance(listen, client):
    hook = listen(provider="github", secret="hush", rate_limit="1/h")

    assert [client.post(hook).status_code for _ in range(3)] == [401] * 3
    assert client.post(hook, headers=sign("github", "hush", b"")).status_code == 202


def test_publishing_a_higher_limit_lets_requests_in_again(listen, client):
    hook = listen(rate_limit="1/h")
    assert [client.post(hook).status_code for _ in range(2)] == [202, 429]

    assert client.post(listen(rate_limit="10/h")).status_code == 202


@pytest.mark.parametrize("limit", ["often", "0/s", "10001/s"])
def test_a_limit_that_cannot_be_kept_is_not_published(listen, limit):
    with pytest.raises(Invalid):
        listen(rate_limit=limit)
