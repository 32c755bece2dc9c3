import pytest

from jobs.accounts.members import add_member
from tests.support.driver import chain, node, set_

FIELDS = [{"name": "text", "default": "Pay up."}, {"name": "days", "type": "number"}]


@pytest.fixture
def approval(api, runwell):
    ask = node("approval", {"title": "Chase?", "approvers": ["admin"], "fields": FIELDS})
    runwell.run(chain(ask, set_(sent="{{ data.n1.fields.text }}")))
    [pending] = api.get("/approvals?status=pending")["items"]
    return pending


def test_an_approver_edits_and_decides_once(api, runwell, approval):
    path, run = f"/approvals/{approval['id']}", f"/runs/{approval['run_id']}"
    assert api.get(path) == approval and approval["fields"][0]["default"] == "Pay up."
    assert api.get(run)["steps"][1]["approval_id"] == approval["id"]

    decision = {"approved": True, "comment": "Softer.", "fields": {"text": "Please pay."}}
    status, decided = api("POST", f"{path}/decision", decision)
    assert (status, decided["status"], decided["decided_by"]) == (
        200,
        "approved",
        "ada@example.com",
    )
    assert api.refusal("POST", f"{path}/decision", {"approved": False})[0] == 409
    runwell.work()
    assert api.get(run)["steps"][2]["data"] == {"sent": "Please pay."}
    assert api.get("/approvals?status=pending")["items"] == []


def test_a_refused_decision_leaves_it_pending(api, approval):
    path = f"/approvals/{approval['id']}/decision"
    builder = api.as_member(add_member("grace@example.com", "builder"))
    assert builder.refusal("POST", path, {"approved": True})[:2] == (403, "not_an_approver")
    assert builder.get("/approvals?mine=true")["items"] == []
    for body in ({}, {"approved": "false"}, {"approved": True, "fields": {"days": "soon"}}):
        assert api.refusal("POST", path, body)[0] == 422
    assert api.get("/approvals?mine=true&status=pending")["items"] == [approval]
