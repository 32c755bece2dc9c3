import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from sqlalchemy import select

from jobs.accounts.members import find_member
from jobs.accounts.passwords import authenticate
from jobs.recovery.backup.restoring import restore
from jobs.triggers.schedule import fire_due_schedules
from models import clock
from models.database import db
from models.email import Email
from models.email_search import has_words
from models.file import File
from models.values import loads
from models.wait import Wait, WaitKind
from tests.support.driver import Driver
from tests.support.elsewhere import empty_database
from tests.support.post import Post, email
from tests.support.signing import sign

BACKUPS = sorted(Path(__file__).parent.glob("*.backup"))


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_what_a_release_stored_opens_and_finishes(
    backup, database, configure, request, tmp_path, monkeypatch
):
    held = json.loads(backup.with_suffix(".json").read_text())
    key = {"SECRET_KEY": "a key for tests only"}
    with empty_database(configure, request, tmp_path, database, **key) as client:
        with backup.open("rb") as file:
            then = restore(file).taken_at + timedelta(minutes=1)
        monkeypatch.setattr(clock, "_skew", then - datetime.now(UTC))
        monkeypatch.setattr(clock, "_next_sync", float("inf"))

        def api(method, path, body=None):
            answer = client.open(f"/api/v1{path}", method=method, json=body, headers=held["bearer"])
            assert answer.status_code < 300, answer.text
            return loads(answer.data)

        def runs_of(slug):
            return api("GET", f"/runs?workflow={slug}")["items"]

        assert set(db.session.scalars(select(Wait.kind))) == set(WaitKind)
        assert authenticate("ada@example.com", held["password"])
        api("POST", "/hold/release")
        runwell = Driver(find_member("ada@example.com"))
        post = Post(runwell)

        [question] = post.sendings()[:1]
        post.push(email("Re: Invoice", In_Reply_To=question.message_id))
        api("POST", "/signals", {"key": "paid:12"})
        [approval] = api("GET", "/approvals?status=pending")["items"]
        api("POST", f"/approvals/{approval['id']}/decision", {"approved": True})
        api("POST", f"/runs/{runs_of('failed')[0]['id']}/retry")
        api("POST", "/workflows/paused/resume")
        api("POST", "/workflows/paused/held/start")
        for headers, verdict in [
            (held["delivery"], "duplicate"),
            (sign("github", "a signing secret", b"{}"), "started"),
        ]:
            answer = client.post(
                held["hook"], data=b"{}", headers=headers, mimetype="application/json"
            )
            assert answer.json["verdict"] == verdict
        post.work()
        post.send_due()
        for _ in range(4):
            runwell.pass_time(days=2)
        fire_due_schedules()
        post.work()

        # The answer is an email too, so its own run is the only one that still waits.
        unfinished = [run for run in post.runs() if run.status != "succeeded"]
        assert [run.workflow.slug for run in unfinished] == ["reply"]
        assert unfinished[0].created_at > then
        for slug in ("signal", "approval", "call", "loop", "join", "failed", "reply", "backoff"):
            first = api("GET", f"/runs/{runs_of(slug)[-1]['id']}")
            assert any((step["data"] or {}).get("done") for step in first["steps"]), slug
        assert [len(runs_of(slug)) for slug in ("paused", "schedule", "hook", "rule")] == [
            1,
            1,
            2,
            2,
        ]
        timed = runwell.steps(runs_of("time")[0]["id"])["n3"].data
        assert (timed["total"], timed["size"]) == (Decimal("0.30"), 40_000)
        assert set(post.statuses()) == {"sent"}
        assert len(api("GET", "/tasks")["items"]) == 2
        booking = api("GET", "/records/booking")["items"][-1]["fields"]
        assert (booking["unit"], booking["amount"]) == ("Süd 1", Decimal("1250.50"))
        assert db.session.scalar(select(Email.id).where(has_words(post.mailbox.id, ["zebras"])))
        assert db.session.scalar(select(File.content)) == bytes(range(256))
