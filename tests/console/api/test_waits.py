from decimal import Decimal

from tests.support.driver import chain, loop, node

WAIT = node("wait", {"for": "7d", "signal": "paid"})


def test_a_wait_is_listed_until_a_signal_ends_it(api, runwell):
    run_id = runwell.run(chain(WAIT))
    [wait] = api.get("/waits?kind=signal")["items"]
    awaited = api.get(f"/runs/{run_id}")["steps"][1]["waiting_for"]
    assert wait == awaited | {"run_id": run_id, "workflow": "flow", "node": "n1"}
    assert awaited["signal"] == "paid" and awaited["since"] < awaited["until"]
    assert api.get("/waits?kind=approval")["items"] == []

    sent = api("POST", "/signals", {"key": "paid", "payload": Decimal("0.10")})
    assert sent == (200, {"count": 1})
    runwell.work()
    step = api.get(f"/runs/{run_id}")["steps"][1]
    assert (step["port"], str(step["data"]["payload"])) == ("signal", "0.10")
    assert step["waiting_for"] is None and api.get("/waits")["items"] == []


def test_a_run_says_which_signal_cancelled_it(api, runwell):
    run_id = runwell.run(chain(WAIT))
    api("POST", "/signals", {"key": "paid", "action": "cancel"})
    runwell.work()
    assert api.get(f"/runs/{run_id}")["cancelled"] == {"cause": "signal", "by": "paid"}


def test_a_bad_signal_is_refused(api):
    for body in ({}, {"key": ""}, {"key": "k" * 501}, {"key": "k", "action": "stop"}):
        assert api.refusal("POST", "/signals", body)[0] == 422


def test_iterations_are_counted_and_listed_only_under_their_parent(api, runwell):
    body = node("wait", {"for": "1d"}, only_when="item != 'a'")
    run_id = runwell.run(loop(body, concurrency=1), ["a", "b", "c"])
    counts = {step["node"]: step["iterations"] for step in api.get(f"/runs/{run_id}")["steps"]}
    assert counts["start"] is None
    started = {name: number for name, number in counts["each"].items() if number}
    assert started == {"count": 3, "succeeded": 1, "waiting": 1, "queued": 1}

    def positions(query):
        return [run["position"] for run in api.get(f"/runs?{query}")["items"]]

    assert positions("") == positions("workflow=flow") == [None]
    for query in (f"parent={run_id}", f"parent={run_id}&workflow=flow"):
        assert (positions(query), positions(f"{query}&status=waiting")) == ([1, 0], [1])

    second = api.get(f"/runs/{runwell.children(run_id)[1].id}")
    assert (second["item"], second["parent"], second["parent_node"]) == ("b", run_id, "each")
    assert [step["node"] for step in second["steps"]] == ["n1"]
