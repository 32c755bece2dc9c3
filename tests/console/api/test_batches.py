from jobs.recovery.batches.work import continue_batches
from tests.support.driver import chain, node


def test_a_batch_is_previewed_started_stopped_resumed_and_read(api, runwell):
    runwell.publish(chain(node("fail")))
    first, second = runwell.start_many([1, 2])
    runwell.work()
    seen = api.get("/batches/preview?action=replay&workflow=flow&status=failed&since=2020-01-01")
    assert (seen["count"], seen["steps"][0]["node"], seen["sample"][0]["id"]) == (2, "n1", second)
    wanted = {"action": "replay", "status": "failed", "until": seen["until"], "per_minute": 1}
    status, batch = api("POST", "/batches", wanted)
    assert (status, batch["total"], batch["filter"]["until"]) == (201, 2, seen["until"])
    path = f"/batches/{batch['id']}"
    continue_batches()
    assert api("POST", f"{path}/stop")[1]["status"] == "stopped"
    (done,) = api.get(f"{path}/runs?outcome=done")["items"]
    assert api.get(f"/runs/{done['result_id']}")["replay_of"] == done["run_id"] == first
    assert api("POST", f"{path}/resume", {"per_minute": 60})[1]["per_minute"] == 60
    continue_batches()
    assert api.get(path)["results"] == {"queued": 2}
    assert api.get("/batches")["items"][0]["status"] == "finished"
    assert api.get("/batches/preview?action=retry")["left_out"][0]["code"] == "replayed"


def test_a_faulty_batch_is_refused_with_its_cause(api):
    for body, status, cause in [
        ({}, 422, "action"),
        ({"action": "retry", "since": "the other day"}, 422, "since"),
        ({"action": "retry", "per_minute": 0}, 422, "per_minute"),
        ({"action": "cancel", "version": "newest"}, 422, "Only a retry"),
        ({"action": "retry", "code": "\x00"}, 409, "no such run"),
    ]:
        answered, _, message = api.refusal("POST", "/batches", body)
        assert (answered, cause in message) == (status, True), message
