import re
from html import unescape

from jobs.records.editing import create_record
from tests.support.estate import BOOKING


def numbers(answer):
    return [int(each) for each in re.findall(r">BK-(\d+)<", answer.text)]


def test_the_address_holds_search_filters_project_and_order(estate, ada):
    lea = create_record(estate.member, "contact", {"name": "Léa Roy"})
    estate.book("heights", unit="A-1", amount=900, contact=lea)
    estate.book(unit="A-2", amount=5000, due="2027-03-31")
    estate.book("heights", unit="B-1", amount=20)
    for query, expected in {
        "": [3, 2, 1],
        "q=a-": [2, 1],
        "project=heights&sort=amount": [3, 1],
        "amount.gte=900&sort=-amount&due.lte=": [2, 1],
        "contact.eq=lea+roy": [1],
        "unit.contains=zz": [],
    }.items():
        assert numbers(ada.live(f"/records/booking?{query}")) == expected, query
    refused = ada.get("/records/booking?amount.gte=1,000")
    assert (refused.status_code, "must be a number" in refused.words) == (422, True)
    assert 'name="amount.gte" value="1,000"' in refused.text


def test_values_are_formatted_and_no_digit_is_rounded_away(estate, ada):
    rupees = {"name": "price", "type": "money", "currency": "INR"}
    estate.define("booking", BOOKING | {"fields": [*BOOKING["fields"], rupees]})
    lea = create_record(estate.member, "contact", {"name": "Léa Roy"})
    estate.book(amount="1" * 31 + ".005", price=23500000, due="2027-03-01", contact=lea)
    words = ada.get("/records/booking").words
    assert f"1{',111' * 10}.005 open Léa Roy 1 Mar 2027 ₹2,35,00,000.00" in words


def test_a_page_takes_as_many_queries_however_full_and_leads_to_the_next(estate, ada, statements):
    def book_and_count(many):
        for _ in range(many):
            estate.book(amount=1, contact=create_record(estate.member, "contact", {"name": "A"}))
        statements.clear()
        return ada.get("/records/booking?sort=amount"), len(statements)

    (_, few), (first, many) = book_and_count(1), book_and_count(50)
    assert many == few + 1  # the count, which one page does not need
    following = unescape(re.search(r'href="([^"]*cursor=[^"]*)"', first.text)[1])
    assert numbers(first) + numbers(ada.get(following)) == list(range(1, 52))


def test_an_export_holds_the_selection(estate, ada):
    estate.book(unit="A-1", amount=900)
    estate.book(unit="B-1", amount=20)
    listed = ada.get("/records/booking?amount.gte=100")
    csv, xlsx = re.findall(r'href="([^"]*export[^"]*)"', listed.text)
    exported = ada.get(csv)
    assert ("A-1" in exported.text, "B-1" in exported.text) == (True, False)
    assert exported.headers["Content-Disposition"].startswith("attachment; filename=booking-")
    assert ada.client.get(xlsx).data.startswith(b"PK")


def test_a_list_sorts_and_filters_by_its_built_in_times(estate, ada):
    first, _ = estate.book(unit="A-1"), estate.book(unit="A-2")
    estate.change(first, amount=5)
    shown = ada.get("/records/booking?sort=-updated_at&created_at.gte=2020-01-01")
    assert shown.words.index("A-1") < shown.words.index("A-2")
    assert 'value="-updated_at" selected' in shown.text
    assert "No record matches" in ada.get("/records/booking?created_at.lt=2020-01-01").words
