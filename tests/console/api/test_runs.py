import re

import pytest

from tests.support.driver import chain, node, set_
from tests.support.remote import Reply

RUNS = "/workflows/flow/runs"
WITH_FORM = node("trigger.manual", {"form": [{"name": "amount", "type": "number"}]})


def ids(listing):
    return [item["id"] for item in listing["items"]]


def test_a_run_is_started_and_read_back_with_its_steps(api, runwell):
    skipped = node("set", {"values": {"a": 1}}, only_when="false")
    runwell.publish(chain(set_(n="{{ trigger.input.n + 1 }}"), skipped, title="Sum"))
    status, started = api("POST", RUNS, {"input": {"n": 1}, "test": False})
    assert (status, api.get(f"/runs/{started['id']}")["status"]) == (201, "queued")
    runwell.work()
    run = api.get(f"/runs/{started['id']}")
    expected = {"workflow": "flow", "version": 1, "status": "succeeded", "title": "Sum"}
    expected |= {"test": False, "error": None, "trigger": {"node": "start", "kind": "manual"}}
    assert run == run | expected
    start, added, passed = run["steps"]
    assert start["data"] == api.get(f"/events/{run['event_id']}")["payload"] == {"input": {"n": 1}}
    assert (added["data"]["n"], added["port"], added["effects"]) == (2, "out", [])
    assert (passed["status"], passed["reason"]) == ("skipped", "only_when")
    for time in (run["created_at"], run["started_at"], run["finished_at"], added["finished_at"]):
        assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{6}\+00:00", time)


def test_each_failed_attempt_stays_readable(api, runwell, remote):
    remote.answer("/", Reply(500), Reply(400))
    run_id = runwell.run(chain(node("http", {"url": remote.url + "/"})))
    runwell.travel(hours=1)
    runwell.work()
    run = api.get(f"/runs/{run_id}")
    step = run["steps"][1]
    assert (run["status"], run["error"], step["attempt"]) == ("failed", step["error"], 2)
    first, second = step["failed_attempts"]
    assert "500" in first["error"]["message"] and "400" in second["error"]["message"]


def test_large_data_is_left_out_and_can_be_fetched_whole(api, runwell):
    text = "é" * 17_000  # over 32 KiB only when counted in bytes
    run_id = runwell.run(chain(set_(copy="{{ trigger.input }}")), text)
    steps = api.get(f"/runs/{run_id}")["steps"]
    assert [(step["data"], step["data_too_large"]) for step in steps] == [(None, True)] * 2
    assert api.get(f"/runs/{run_id}/steps/start/data") == {"input": text}
    assert api.get(f"/runs/{run_id}/steps/n1/data")["copy"] == text


def test_a_thousand_inputs_start_in_order_and_page_newest_first(api, runwell):
    runwell.publish(chain(set_(a=1), title="No. {{ trigger.input }}"))
    started = api("POST", RUNS, {"inputs": list(range(1000))})[1]["ids"]
    first = api.get("/runs?limit=500")
    second = api.get(f"/runs?limit=500&cursor={first['next']}")
    assert ids(first) + ids(second) == started[::-1] and second["next"] is None
    assert first["items"][0]["title"] == "No. 999"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"until": "n1"}, 422, "goes only with"),
        ({"test": True, "until": "n9"}, 422, "no node 'n9'"),
        ({"test": "yes"}, 422, "true or false"),
        ({"imput": {}}, 422, "Did you mean 'input'"),
        ({"input": {}, "inputs": [{}]}, 422, "not both"),
        ({"inputs": {}}, 422, "must be a list"),
        ({"inputs": []}, 422, "from 1 to 1,000"),
        ({"inputs": [{}] * 1001}, 422, "from 1 to 1,000"),
        ({"inputs": [{"amount": 1}, {"amount": "many"}]}, 422, "Input 2: 'amount'"),
        ([], 422, "JSON object"),
        ('{"input": ', 400, "malformed"),
        ('{"input": ' + "[" * 100 + "]" * 100 + "}", 400, "100 levels"),
    ],
)
def test_a_bad_request_starts_nothing(api, runwell, body, status, cause):
    runwell.publish(chain(trigger=WITH_FORM))
    refused, _, message = api.refusal("POST", RUNS, body)
    assert refused == status and cause in message
    assert api.get("/runs")["items"] == api.get("/events")["items"] == []


def test_only_a_published_manual_trigger_can_be_run(api):
    api("PUT", "/workflows/flow", chain(trigger=node("trigger.webhook")))
    assert api.refusal("POST", RUNS)[:2] == (409, "not_published")
    api("POST", "/workflows/flow/publish")
    assert api.refusal("POST", RUNS)[:2] == (409, "no_manual_trigger")


def test_runs_are_filtered(api, runwell):
    failed = runwell.run(chain(node("fail", {"message": "No."}), title="Invoice 50%"))
    runwell.publish(chain(), "other")
    other = runwell.start(slug="other")
    assert ids(api.get("/runs?workflow=&status=&parent=")) == [other, failed]
    assert ids(api.get("/runs?workflow=other")) == [other]
    assert ids(api.get("/runs?status=failed")) == ids(api.get("/runs?search=%25")) == [failed]
    assert ids(api.get(f"/runs?parent={failed}")) == []
    assert api("GET", "/runs?workflow=missing")[0] == 404
    for bad in ("status=done", "limit=501", "limit=0", "cursor=7", "parent=x", "limit=1&limit=2"):
        status, _, message = api.refusal("GET", f"/runs?{bad}")
        assert status == 422 and bad.partition("=")[0] in message


def test_a_runaway_expression_fails_its_own_run_only(api, runwell):
    loops = "{% for a in trigger.input %}" * 4 + "x" + "{% endfor %}" * 4
    runwell.publish(chain(set_(text=loops)))
    started = api("POST", RUNS, {"inputs": [list(range(1000)), [1]]})[1]["ids"]
    runwell.work()
    assert [api.get(f"/runs/{each}")["status"] for each in started] == ["failed", "succeeded"]
