from jobs.accounts.members import add_member
from jobs.health.alerts.rounds import make_round
from tests.support.driver import chain, node
from tests.support.remote import Reply


def test_a_channel_is_saved_tried_told_and_deleted(api, runwell, remote):
    remote.answer("/hush", Reply())
    path, written = "/alert-channels/hook", {"type": "webhook", "url": f"{remote.url}/hush"}
    assert api("PUT", path, written)[1]["to"] == f"127.0.0.1:{remote.port}"
    assert api("PUT", path, {"type": "webhook", "kinds": ["failed_runs"]})[0] == 200
    assert api("POST", f"{path}/test")[0] == 200 and remote.requests[0].json["test"]
    assert "hush" not in str(api.get("/alert-channels"))

    runwell.run(chain(node("fail", {"message": "No"})))
    make_round()
    [alert] = api.get("/alerts?status=open")["items"]
    assert (alert["kind"], alert["detail"]) == ("failed_runs", "1 run failed with failed. No")
    assert api.get("/alerts?status=resolved")["items"] == []

    stranger = api.as_member(add_member("eve@example.com", "admin", "other"))
    assert stranger.get("/alerts")["items"] == [] and stranger("DELETE", path)[0] == 404
    assert api.as_member(add_member("bob@example.com", "member"))("PUT", path, written)[0] == 403
    assert api("DELETE", path)[0] == 204
    assert api.get("/alerts")["items"] == api.get("/alert-channels")["items"] == []


def test_a_faulty_channel_is_refused_by_its_field(api, post, smtp):
    post.connect(smtp=smtp.settings())
    for written, field in [
        ({"type": "webhook"}, "url"),
        ({"type": "webhook", "url": "ftp://example.com"}, "url"),
        ({"type": "webhook", "url": "https://example.com", "kinds": []}, "kinds"),
        ({"type": "email", "connection": "nowhere", "to": "a@example.com"}, "connection"),
        ({"type": "email", "connection": "inbox", "to": "a@example.com\nBcc: b@example.com"}, "to"),
        ({"type": "email", "connection": "inbox"}, "to"),
        ({"type": "slack", "connection": "inbox", "to": "#ops"}, "connection"),
    ]:
        status, answer = api("PUT", "/alert-channels/x", written)
        assert (status, answer["error"]["field"]) == (422, field)


def test_runs_are_expected_and_then_no_longer(api, runwell):
    runwell.publish(chain())
    path = "/workflows/flow/expectation"
    for unusable in ("soon", "5s", "1"):
        assert api.refusal("PUT", path, {"every": unusable})[0] == 422
    for every in ("2h", "1d"):
        api("PUT", path, {"every": every})
    assert api.get("/expectations")["items"] == [{"workflow": "flow", "every_seconds": 86_400}]
    assert api("DELETE", path)[0] == 204 and api.get("/expectations")["items"] == []
