from tests.support.driver import chain, node, set_
from tests.support.writes import READS_IT, side_by_side, unanswered


def test_retry_stays_on_its_version_unless_asked_to_move(api, runwell):
    run_id = runwell.run(chain(set_(a=1), node("fail")))
    runwell.publish(chain(set_(a=1), set_(b=2)))
    path = f"/runs/{run_id}"
    assert api.refusal("POST", f"{path}/retry", {"version": "latest"})[0] == 422
    for body in (None, {}, {"version": "newest"}):
        assert api("POST", f"{path}/retry", body) == (200, {"id": run_id})
        runwell.work()
    run = api.get(path)
    assert run["status"] == "succeeded"
    assert [retry["version"] for retry in run["retries"]] == [1, 1, 2]
    assert [step["version"] for step in run["steps"]] == [1, 1, 2]
    assert api.refusal("POST", f"{path}/retry")[:2] == (409, "not_failed")


def test_a_replay_has_a_preview_and_links_to_its_original(api, runwell, remote):
    run_id = runwell.run(chain(node("http", {"url": remote.url + "/bill", "json": 1})))
    [repeat] = api.get(f"/runs/{run_id}/replay")["repeats"]
    assert (repeat["node"], repeat["times"]) == ("n1", 1) and "/bill" in repeat["example"]
    new_id = api("POST", f"/runs/{run_id}/replay")[1]["id"]
    assert api.get(f"/runs/{new_id}")["replay_of"] == run_id
    assert api.refusal("POST", f"/runs/{new_id}/replay")[:2] == (409, "not_finished")


def test_cancel_names_who_did_it_and_works_once(api, runwell):
    run_id = runwell.run(chain(node("wait", {"for": "1d"})))
    path = f"/runs/{run_id}"
    assert api.refusal("POST", f"{path}/cancel", {"force": True})[0] == 422
    assert api("POST", f"{path}/cancel", {}) == (200, {"id": run_id})
    assert api.get(path)["cancelled"] == {"cause": "person", "by": "ada@example.com"}
    assert api.refusal("POST", f"{path}/cancel")[:2] == (409, "already_finished")


def test_arrived_gives_the_step_its_data_once(api, runwell, remote):
    run_id = runwell.run(chain(unanswered(remote), READS_IT))
    path = f"/runs/{run_id}/arrived"
    assert api.refusal("POST", path, {"data": {"body": "x" * 40_000}})[:2] == (413, "too_large")
    said = api("POST", path, {"data": {"body": {"id": 7}}})
    assert said == (200, {"id": run_id, "reopened": run_id, "left": 0})
    assert api.refusal("POST", path)[:2] == (409, "not_interrupted")
    runwell.work()
    _, write, reader = api.get(f"/runs/{run_id}")["steps"]
    assert (write["status"], write["reason"], reader["data"]["id"]) == ("succeeded", "arrived", 7)
    assert len(remote.requests) == 1


def test_several_unknown_writes_must_be_named(api, runwell, remote):
    run_id = runwell.run(side_by_side(a=unanswered(remote, "/a"), b=unanswered(remote, "/b")))
    path = f"/runs/{run_id}"
    assert api.refusal("POST", f"{path}/retry")[:2] == (409, "outcome_unknown")
    assert api.refusal("POST", f"{path}/arrived")[:2] == (409, "several_writes")
    assert api("POST", f"{path}/arrived", {"all": True})[1]["reopened"] == run_id
    assert api.get(path)["status"] == "succeeded"


def test_a_replayed_run_goes_on_only_if_that_is_meant(api, runwell, remote):
    for action in ("retry", "arrived"):
        path = f"/runs/{runwell.run(chain(unanswered(remote)))}"
        replay_id = api("POST", f"{path}/replay")[1]["id"]
        runwell.work()
        status, code, message = api.refusal("POST", f"{path}/{action}")
        assert (status, code) == (
            409,
            "replayed",
        ) and f"run {replay_id}, which succeeded" in message
        assert api("POST", f"{path}/{action}", {"even_if_replayed": True})[0] == 200
        runwell.work()
