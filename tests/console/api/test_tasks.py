from jobs.accounts.members import add_member
from tests.support.estate import TELL, action


def test_a_task_is_reassigned_and_completed(api, estate):
    estate.rule(action("task", {"title": "Call", "due": "2031-05-06"}))
    record_id = estate.book()
    estate.work()
    [task] = api.get(f"/tasks?mine=true&done=false&record={record_id}")["items"]
    assert (task["title"], task["due"], task["done"]) == ("Call", "2031-05-06", False)
    path = f"/tasks/{task['id']}"
    change = {"assignee": "grace@example.com", "done": True}
    assert api("PATCH", path, change)[1]["error"]["field"] == "assignee"
    assert api("PATCH", path, {})[0] == 422 and api.get(path) == task
    add_member("grace@example.com", "member")
    assert api("PATCH", path, change)[1].items() >= change.items()
    assert api.get("/tasks?mine=true")["items"] == api.get("/tasks?done=false")["items"] == []


def test_notifications_are_private_and_are_read_as_far_as_they_were_seen(api, estate):
    estate.rule(TELL)
    estate.book()
    estate.book()
    estate.work()
    newer, older = api.get("/notifications")["items"]
    grace = api.as_member(add_member("grace@example.com", "builder"))
    grace("POST", "/notifications/read", {"up_to_id": newer["id"]})
    assert grace.get("/notifications")["items"] == []
    assert api("POST", "/notifications/read", {"up_to_id": older["id"]})[1] == {"unread": 1}
    assert api.get("/notifications?unread=true")["items"] == [newer]
