from tests.support.driver import chain, node, set_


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
