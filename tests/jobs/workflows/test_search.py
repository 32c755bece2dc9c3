import pytest

from jobs.accounts.members import add_member
from jobs.accounts.roles import add_role
from jobs.records.editing import create_record
from jobs.workflows.search import search
from models.role import Permission
from tests.support.driver import chain, set_
from tests.support.post import email, on_email


@pytest.fixture
def stored(runwell, estate, post):
    post.connect()
    runwell.publish(chain(name="Alder orders", title="Order for {{ trigger.input.who }}"))
    runwell.publish(on_email(set_()) | {"title": "{{ trigger.email.subject }}"}, "mail")
    runwell.start({"who": "Alder"})
    post.push(email("Invoice from Alder"))
    create_record(runwell.member, "contact", {"name": "Léa Alder"})


def names(found):
    return [
        *(workflow.name for workflow in found.workflows),
        *(run.title for run in found.runs),
        *(record.number for record in found.records.records),
        *(f"Mail: {each.subject}" for each in found.emails),
    ]


def test_each_kind_is_found_only_by_those_who_may_open_it(admin, stored):
    def found_with(*permissions):
        role = add_role(admin, " ".join(permissions), permissions).slug
        return names(search(add_member(f"{role}@example.com", role), " ALDER "))

    runs, mail = ["Invoice from Alder", "Order for Alder"], "Mail: Invoice from Alder"
    assert names(search(admin, "alder")) == ["Alder orders", *runs, "CON-00001", mail]
    assert found_with(Permission.VIEW_WORKFLOWS) == ["Alder orders"]
    assert found_with(Permission.VIEW_RECORDS) == ["CON-00001"]
    assert found_with(Permission.VIEW_RUNS) == ["Order for Alder"]
    assert found_with(Permission.VIEW_RUNS, "mailbox.inbox") == [*runs, mail]
    assert names(search(add_member("eve@other.example", "admin", "other"), "alder")) == []


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_run_is_found_by_its_id_however_many_titles_hold_that_number(admin, runwell):
    runwell.publish(chain(title="Order {{ trigger.input.n }}"))
    run_id = runwell.start({"n": "x"})
    runwell.start_many([{"n": run_id}] * 8)
    for typed in (f"{run_id}", f"#{run_id}", f"Run {run_id}"):
        assert search(admin, typed).numbered_run.id == run_id
    outsider = add_member("eve@other.example", "admin", "other")
    assert search(outsider, str(run_id)).numbered_run is None


def test_signs_and_absurd_text_find_nothing(admin, stored):
    for typed in ("", " ", "%", "_", "\0", '"*', "\u0301", "²", "9" * 30, "é" * 3000):
        assert names(search(admin, typed)) == [], typed


def test_old_records_are_found_by_number_or_a_values_start(admin, estate, monkeypatch):
    monkeypatch.setattr("jobs.records.glancing.READ_THROUGH", 1)
    for name in ("Léa Alder", "Bo Alder"):
        create_record(admin, "contact", {"name": name})
    for typed, number in (("con-00001", 1), ("lea al", 1), ("alder", 2)):
        found = search(admin, typed)
        assert names(found) == [f"CON-0000{number}"]
        assert [kind.slug for kind in found.records.unfinished] == ["contact"]
