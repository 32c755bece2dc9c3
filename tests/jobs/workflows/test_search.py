import pytest
from sqlalchemy import Text, cast, insert, literal, select, true

from jobs.accounts.members import add_member
from jobs.accounts.roles import add_role
from jobs.records.editing import create_record
from jobs.workflows.search import search
from models.database import transaction
from models.role import Permission
from models.tables import records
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


def test_a_word_finds_the_oldest_of_many_records(admin, estate):
    create_record(admin, "contact", {"name": "Léa Alder"})
    others = select(literal(1).label("n")).cte(recursive=True, nesting=True)
    others = others.union_all(select(others.c.n + 1).where(others.c.n < 20_000))
    copy = {each.name: each for each in records.c if each.name != "id"}
    copy |= {"number": cast(others.c.n, Text), "search": literal("bo birch")}
    with transaction() as connection:
        copies = select(*copy.values()).join_from(records, others, true())
        connection.execute(insert(records).from_select(list(copy), copies))
    for typed in ("con-00001", "alder", "ALD lea"):
        found = search(admin, typed)
        assert (names(found), found.records.unfinished) == (["CON-00001"], [])
    assert [kind.slug for kind in search(admin, "birch").records.unfinished] == ["contact"]
