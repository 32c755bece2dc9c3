from sqlalchemy import delete

from jobs.records.tasks import list_tasks
from models.database import transaction
from models.run import Run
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


def test_a_task_that_outlives_its_run_does_not_link_to_it(estate, ada):
    estate.rule(action("task", {"title": "Call them", "assign": "admin"}))
    estate.book(unit="A-1")
    estate.work()
    run_id = list_tasks(estate.member).items[0].run_id
    assert f'href="/runs/{run_id}"' in ada.get("/tasks").text
    with transaction() as connection:  # as retention would
        connection.execute(delete(Run))
    page = ada.get("/tasks")
    assert f"From run {run_id} (deleted)" in page.words
    assert f'href="/runs/{run_id}"' not in page.text
    assert "the run has been deleted since" in ada.get(f"/runs/{run_id}").words
    assert "the event has been deleted since" in ada.get("/events/999").words
