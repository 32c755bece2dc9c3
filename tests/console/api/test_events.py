from sqlalchemy import delete

from models.database import transaction
from models.workflow import Workflow
from tests.support.driver import chain, node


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
