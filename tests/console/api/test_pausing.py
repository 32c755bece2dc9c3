from jobs.triggers.outbox import process_outbox
from tests.support.driver import chain, node

HOOKED = chain(trigger=node("trigger.webhook"))


def test_inputs_held_by_a_pause_are_started_or_dismissed(api, runwell, client):
    runwell.publish(HOOKED)
    assert api("POST", "/workflows/flow/pause")[1]["paused"] is True
    ids = [client.post(runwell.hook(), json={}).json["event_id"] for _ in range(3)]
    assert [each["event_id"] for each in api.get("/workflows/flow/held")["items"]] == ids[::-1]
    assert api.refusal("POST", "/workflows/flow/held/start")[:2] == (409, "paused")

    assert api("POST", "/workflows/flow/resume", {})[1]["paused"] is False
    dismiss = "/workflows/flow/held/dismiss"
    for unclear in (None, [10**30], "all"):
        assert api.refusal("POST", dismiss, {"event_ids": unclear})[0] == 422
    assert api("POST", dismiss, {"event_ids": []}) == (200, {"count": 0})
    assert api("POST", dismiss, {"event_ids": ids[:1]}) == (200, {"count": 1})
    assert api.get("/workflows/flow")["held"] == 2
    assert api("POST", "/workflows/flow/held/start") == (200, {"count": 2})
    process_outbox()
    assert [run["event_id"] for run in api.get("/runs")["items"]] == [ids[2], ids[1]]


def test_a_draft_cannot_be_paused(api):
    api("PUT", "/workflows/flow", HOOKED)
    assert api.refusal("POST", "/workflows/flow/pause")[:2] == (409, "not_published")
