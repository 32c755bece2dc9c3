from sqlalchemy import delete, update

from models.database import transaction
from models.event import Event
from models.workflow import Workflow
from tests.support.driver import chain, node
from tests.support.estate import TELL


def test_an_event_gives_its_verdicts_and_alone_its_payload(api, client, runwell):
    runwell.publish(chain(trigger=node("trigger.webhook")))
    received = client.post(runwell.hook(), json={"n": 1}).json
    [listed] = api.get("/events")["items"]
    whole = api.get(f"/events/{received['event_id']}")
    assert whole.pop("payload")["body"] == {"n": 1}
    assert whole == listed and listed["status"] == "processed"
    verdict = {"workflow": "flow", "node": "start", "verdict": "started", "reason": None}
    assert listed["verdicts"] == [verdict | {"run_id": received["run_id"]}]


def test_a_verdict_that_outlived_its_workflow_does_not_break_the_list(api, client, runwell):
    runwell.publish(chain(trigger=node("trigger.webhook", {"condition": "false"})))
    client.post(runwell.hook())
    with transaction() as connection:
        connection.execute(delete(Workflow))
    assert [event["verdicts"] for event in api.get("/events")["items"]] == [[]]


def test_a_file_downloads_byte_for_byte_and_never_as_a_page(api, client, runwell):
    runwell.publish(chain(trigger=node("trigger.webhook")))
    body = (
        b"--x\r\nContent-Disposition: form-data; name=f; filename*=UTF-8''%C3%A9%0D%0A.html\r\n"
        b"Content-Type: text/html\r\n\r\n<script>\xff\r\n--x--\r\n"
    )
    sent = client.post(runwell.hook(), data=body, content_type="multipart/form-data; boundary=x")
    files = f"/events/{sent.json['event_id']}/files"
    download = client.get(f"/api/v1{files}/0", headers=api.headers)
    assert (download.data, download.mimetype) == (b"<script>\xff", "application/octet-stream")
    assert download.headers["Content-Disposition"].startswith("attachment; filename=e.html")
    assert api("GET", f"{files}/1")[0] == 404


def test_a_business_event_starts_its_rule_once(api, estate):
    estate.rule(TELL, when="event", event="offer.signed", condition="trigger.details.side == 'buy'")
    sent = {"type": "offer.signed", "id": 7, "details": {"side": "buy"}, "record": estate.book()}
    status, first = api("POST", "/events", sent)
    assert (status, first["duplicate"]) == (202, False)
    assert api("POST", "/events", sent)[1] == {"id": first["id"], "duplicate": True}
    for wrong in (
        {"type": "a b"},
        {"id": "x" * 201},
        {"id": ""},
        {"id": True},
        {"type": False},
        {"details": []},
    ):
        assert api("POST", "/events", sent | wrong)[0] == 422
    assert api("POST", "/events", {"type": "offer.signed", "record": 10**9})[0] == 404
    estate.work()
    [event] = api.get(f"/events?record={sent['record']}")["items"]
    assert (event["type"], event["origin"], event["dispatches"]) == ("offer.signed", "api", 1)
    assert [run.status for run in estate.runs()] == ["succeeded"]


def test_only_a_failed_event_is_requeued(api):
    path = f"/events/{api('POST', '/events', {'type': 'ping'})[1]['id']}/requeue"
    assert api.refusal("POST", path)[:2] == (409, "not_failed")
    assert api.get("/events?status=failed")["items"] == []
    with transaction() as connection:
        connection.execute(update(Event).values(status="failed", dispatches=5, error="Broke"))
    assert [event["error"] for event in api.get("/events?status=failed")["items"]] == ["Broke"]
    event = api("POST", path)[1]
    assert (event["status"], event["dispatches"], event["error"]) == ("pending", 0, None)
