from decimal import Decimal

import pytest

from jobs.accounts.members import add_member
from jobs.accounts.roles import add_role
from jobs.records.editing import create_record, delete_record, perform_operation, update_record
from jobs.records.lists import history_of
from jobs.records.views import view_of
from jobs.refusals import Conflict, Forbidden, Invalid, NotFound
from tests.support.driver import Driver
from tests.support.estate import Estate


def test_a_record_gets_a_number_its_defaults_and_a_history(estate, admin):
    contact = create_record(admin, "contact", {"name": "Rohan", "email": "rohan@example.com"})
    estate.book()
    booking = estate.book("the heights", amount="235.10", contact="CON-00001", due="3 Oct 2026")
    estate.change(booking, amount=Decimal("235.1"))  # the same amount, so no change
    estate.change(booking, amount=300, unit="B-12")

    record, view = estate.get(booking), view_of(estate.get(booking))
    assert (record.number, record.project, record.revision) == ("BK-00002", "heights", 2)
    assert record.fields == {
        "unit": "B-12",
        "amount": 300,
        "status": "open",
        "contact": contact,
        "due": "2026-10-03",
    }
    assert (view["contact"]["email"], view["title"]) == ("rohan@example.com", "B-12")
    updated, created = history_of(record).items
    assert (created.kind, updated.changes["amount"]) == (
        "created",
        {"old": Decimal("235.10"), "new": 300},
    )


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"amount": "1,234"}, "amount", "must be a number"),
        ({"Amount": 1}, "Amount", "Did you mean 'amount'"),
        ({"due": "01/02/2027"}, "due", "must be a date"),
        ({"status": "sold"}, "status", "one of open, cancelled"),
        ({"contact": 10**30}, "contact", "number or id of a contact"),
    ],
)
def test_a_wrong_value_marks_its_field_and_saves_nothing(estate, fields, field, words):
    booking = estate.book()
    for save in (estate.book, lambda **given: estate.change(booking, **given)):
        with pytest.raises(Invalid, match=words) as refusal:
            save(unit="B-12", **fields)
        assert refusal.value.field == field

    assert (estate.get(booking).fields["unit"], estate.get(estate.book()).number) == (
        None,
        "BK-00002",
    )


def test_two_people_editing_one_record_do_not_overwrite_each_other(estate, admin):
    booking, colleague = estate.book(unit="A", amount=1), add_member("max@example.com", "member")
    opened = {"unit": "A", "amount": "1"}
    update_record(colleague, "booking", booking, opened | {"amount": "2"}, "heights", revision=1)
    update_record(admin, "booking", booking, opened | {"unit": "B"}, None, revision=1)

    record = estate.get(booking)
    assert (record.fields["unit"], record.fields["amount"], record.project) == ("B", 2, "heights")
    with pytest.raises(Conflict, match=r"max@example\.com changed 'amount' to 2"):
        update_record(admin, "booking", booking, opened | {"amount": "3"}, revision=1)


def test_a_record_that_another_links_to_cannot_be_deleted(estate, admin):
    contact = create_record(admin, "contact", {"name": "Rohan"})
    booking = estate.book(contact=contact)
    with pytest.raises(Conflict, match="BK-00001 links to it"):
        delete_record(admin, "contact", contact)

    delete_record(admin, "booking", booking)
    delete_record(admin, "contact", contact)
    with pytest.raises(NotFound):
        estate.get(contact)


def test_an_operation_needs_its_permission_and_its_precondition(estate, admin):
    add_role(admin, "Sales", ["records.view", "bookings.cancel"])
    booking, seller = estate.book(amount=100), add_member("kav@example.com", "sales")
    with pytest.raises(Forbidden, match=r"bookings\.cancel"):
        perform_operation(add_member("bob@example.com", "builder"), "booking", booking, "cancel")

    perform_operation(seller, "booking", booking, "cancel", {"fee": "7.50"})
    record = estate.get(booking)
    assert (record.fields["status"], str(record.fields["amount"])) == ("cancelled", "7.50")
    assert history_of(record).items[0].operation == "cancel"
    with pytest.raises(Conflict, match="Cancel is not possible"):
        perform_operation(seller, "booking", booking, "cancel")


def test_records_stay_within_their_organisation(estate, admin):
    contact = create_record(admin, "contact", {"name": "Rohan"})
    other = Estate(Driver(add_member("eve@example.com", "admin", "other")))

    with pytest.raises(Invalid):
        other.book(contact=contact)
    with pytest.raises(NotFound):
        update_record(other.member, "contact", contact, {"name": "Eve"})
