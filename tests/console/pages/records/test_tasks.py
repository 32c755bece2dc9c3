from jobs.records.tasks import list_tasks
from tests.support.estate import action


def test_a_task_is_counted_marked_overdue_reassigned_and_completed(estate, ada, holder):
    estate.rule(action("task", {"title": "Call them", "assign": "admin", "due": "1d"}))
    record_id = estate.book(unit="A-1")
    estate.work()
    task = f"/tasks/{list_tasks(estate.member).items[0].id}"
    assert "Overdue" not in ada.get("/tasks").words
    estate.runwell.travel(days=3)
    mine = ada.get("/tasks").words
    assert "Tasks 1 open" in mine
    assert f"Call them From run {list_tasks(estate.member).items[0].run_id} A-1 Overdue" in mine
    assert "Call them" in ada.get(f"/records/booking/{record_id}").words

    clerk = holder()
    assert "No active member" in ada.post(f"{task}/assignee", {"assignee": "x@y.z"}).words
    assert "No open tasks" in ada.post(f"{task}/assignee", {"assignee": clerk.member.email}).words
    assert "Call them" in ada.get("/tasks?whose=everyone").words
    assert "A-1" not in clerk.get("/tasks").words
    assert "No open tasks" in clerk.post(f"{task}/complete").words
    assert "Call them Done" in clerk.get("/tasks?state=done").words
    assert "Tasks 1 open" in clerk.post(f"{task}/reopen").words
