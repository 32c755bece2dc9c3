from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.accounts.members import add_member
from jobs.flow.record_types import RecordField
from jobs.records.index import sort_key
from jobs.records.kinds import get_kind
from jobs.records.lists import Comparison, Filter, Selection, count_records, find_records
from jobs.refusals import Invalid
from tests.support.driver import Driver
from tests.support.estate import Estate

NUMBERS = st.decimals(
    allow_nan=False, allow_infinity=False, min_value=-(10**30), max_value=10**30, places=6
) | st.integers(-20, 20)


@given(NUMBERS, NUMBERS)
def test_keys_sort_exactly_as_their_numbers_do(one, other):
    keys = [sort_key(RecordField(name="n", type="number"), each) for each in (one, other)]
    assert (keys[0] < keys[1], keys[0] == keys[1]) == (one < other, one == other)


@pytest.fixture
def units(estate, admin):
    for unit, amount in [
        ("Éden 1", 9),
        ("eden 2", Decimal("10.5")),
        ("Zed", None),
        ("Ash 5%", -3),
        ("Bay", 9),
    ]:
        estate.book("heights" if amount == 9 else None, unit=unit, amount=amount)

    def find(**selection):
        kind, found, cursor = get_kind(admin, "booking"), [], None
        while True:
            page = find_records(kind, Selection(**selection), cursor, limit=2)
            found += [record.fields["unit"] for record in page.items]
            if (cursor := page.next) is None:
                assert count_records(kind, Selection(**selection)) == len(found)
                return found

    return find


def test_lists_sort_and_page(units):
    assert units() == ["Bay", "Ash 5%", "Zed", "eden 2", "Éden 1"]
    assert units(sort="unit") == ["Ash 5%", "Bay", "Éden 1", "eden 2", "Zed"]
    assert units(sort="-amount") == ["eden 2", "Bay", "Éden 1", "Ash 5%", "Zed"]


@pytest.mark.parametrize("few", [0, 1000])
def test_lists_search_and_filter(units, monkeypatch, few):
    monkeypatch.setattr("jobs.records.narrowing._FEW", few)

    def where(comparison, value):
        return units(filters=[Filter("amount", Comparison(comparison), value)], sort="unit")

    assert (units(search="EDEN bk-00001"), units(search="%")) == (["Éden 1"], ["Ash 5%"])
    assert units(project="heights") == ["Bay", "Éden 1"]
    assert (where("lt", 9), where("eq", "10.50"), where("eq", None)) == (
        ["Ash 5%"],
        ["eden 2"],
        ["Zed"],
    )
    assert where("gte", 9) == ["Bay", "Éden 1", "eden 2"]


def test_a_cursor_from_another_organisation_reveals_nothing(estate):
    hidden = estate.book(amount=7000)
    other = Estate(Driver(add_member("eve@example.com", "admin", "other")))
    with pytest.raises(Invalid):
        find_records(get_kind(other.member, "booking"), Selection(sort="amount"), cursor=hidden)


def test_broad_filters_that_few_records_meet_together_find_those_few(units, monkeypatch):
    monkeypatch.setattr("jobs.records.narrowing._FEW", 1)
    nine, high = Filter("amount", Comparison.EQ, 9), Filter("amount", Comparison.GTE, 9)
    assert units(filters=[nine, high], search="eden", sort="unit") == ["Éden 1"]
    assert units(filters=[nine, Filter("amount", Comparison.NE, 9)], sort="unit") == []
