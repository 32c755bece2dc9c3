from io import BytesIO

import pytest

from jobs.accounts.members import add_member
from tests.support.driver import node
from tests.support.post import ADDRESS, email, on_email

MESSAGES = "/mailboxes/inbox/messages"
SECRET = "s3cr3t-value"


def test_a_pushed_email_is_listed_read_and_explained(api, post, runwell):
    api("PUT", "/connections/inbox", {"type": "mailbox", "address": ADDRESS, "sandbox": True})
    runwell.publish(on_email(node("email.reply", {"text": "Thanks"})))
    raw = email(files=[("a.pdf", b"%PDF")])
    status, pushed = api("POST", MESSAGES, raw)
    assert (status, pushed["duplicate"], pushed["problem"]) == (202, False, None)
    assert api("POST", MESSAGES, raw)[1]["duplicate"]
    post.work()
    assert [each["subject"] for each in api.get(MESSAGES)["items"]] == ["Re: Invoice 12"]
    assert [each["id"] for each in api.get(f"{MESSAGES}?search=hello")["items"]] == [pushed["id"]]
    path = f"/emails/{pushed['id']}"
    read = api.get(path)
    assert (read["text"].strip(), read["attachments"][0]["size"]) == ("Hello", 4)
    assert read["thread"] == api.get(f"{path}/thread")["items"] and len(read["thread"]) == 2
    assert [each["verdicts"][0]["verdict"] for each in read["events"]] == ["started", "duplicate"]
    assert api.get(f"{path}/attachments/0") == b"%PDF"
    assert api("GET", f"{path}/attachments/1")[0] == 404
    event = api.get("/events")["items"][-1]
    assert (event["id"], event["kind"], event["email"]) == (pushed["event_id"], "email", read["id"])
    _, again = api("POST", "/workflows/flow/runs", {"email": read["id"]})
    assert api.get(f"/runs/{again['id']}")["email"] == read["id"]
    assert api("POST", "/workflows/flow/runs", {"email": read["id"], "inputs": [{}]})[0] == 422


def test_an_email_may_be_larger_than_other_bodies(api, post, monkeypatch):
    post.connect()
    monkeypatch.setattr("jobs.connectors.inbound.MAX_BODY_BYTES", 100)
    assert api("POST", MESSAGES, email(text="word\n" * 60_000))[1]["problem"] is None
    assert api("POST", MESSAGES, b"")[0] == 422


@pytest.mark.parametrize("declared", [True, False])
def test_one_that_is_too_large_is_set_aside_without_being_read(api, post, client, declared):
    post.connect()
    stream = BytesIO(email("Huge") + b"x" * (52 << 20))
    chunked = {} if declared else {"CONTENT_LENGTH": "", "wsgi.input_terminated": True}
    answer = client.post(
        f"/api/v1{MESSAGES}", input_stream=stream, headers=api.headers, environ_overrides=chunked
    )
    assert "50 MB" in answer.json["problem"] and answer.json["event_id"] is None
    assert stream.tell() < (1 if declared else 51) << 20
    assert api.get(f"{MESSAGES}?set_aside=true")["items"][0]["subject"] == "Huge"


def test_half_an_upload_is_not_an_email(api, post, client):
    post.connect()
    cut = {"CONTENT_LENGTH": "9000", "wsgi.input_terminated": True}
    answer = client.post(
        f"/api/v1{MESSAGES}", data=email(), headers=api.headers, environ_overrides=cut
    )
    assert (answer.status_code, post.emails()) == (400, [])


def test_mail_is_for_those_who_may_read_its_mailbox(api, post):
    post.connect()
    pushed = post.push(email(files=[("a.pdf", b"%PDF")]))
    other = api.as_member(add_member("bob@example.com", "member"))
    assert [each["slug"] for each in api.get("/mailboxes")["items"]] == ["inbox"]
    assert other.get("/mailboxes")["items"] == []
    path = f"/emails/{pushed.email_id}"
    for refused in (MESSAGES, path, f"{path}/thread", f"{path}/attachments/0", "/sendings"):
        assert other("GET", refused)[0] == 403
    assert other("POST", MESSAGES, email())[0] == other("POST", "/sending/stop")[0] == 403
    assert other("GET", f"/events/{pushed.event_id}")[0] == 403
    assert api.get(f"/events/{pushed.event_id}")["payload"]["email"]["subject"] == "Invoice 12"


def test_a_mailbox_is_saved_tested_and_deleted_and_never_shows_its_password(api, smtp):
    server = {
        "host": "127.0.0.1",
        "port": smtp.ports["none"],
        "security": "none",
        "password": SECRET,
    }
    written = {"type": "mailbox", "address": ADDRESS, "smtp": server}
    _, saved = api("PUT", "/connections/inbox", written)
    assert (
        saved == api.get("/connections/inbox")
        and saved["settings"]["smtp"]["port"] == smtp.ports["none"]
    )
    _, tested = api("POST", "/connections/inbox/test")
    assert not tested["ok"] and tested["halves"][0]["half"] == "smtp"
    refused = api("PUT", "/connections/inbox", written | {"smtp": server | {"password": [SECRET]}})
    assert refused[1]["error"]["field"] == "smtp.password"
    assert SECRET not in str([saved, tested, refused, api.get("/connections")])
    assert api("PUT", "/connections/inbox", {"type": "secret", "secret": SECRET})[0] == 409
    assert [each["name"] for each in api.get("/health")["mailboxes"]] == ["inbox"]
    assert api("DELETE", "/connections/inbox")[0] == 204
    assert api.get("/mailboxes")["items"] == []
