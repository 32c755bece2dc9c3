from decimal import Decimal

import pytest

from jobs.flow.forms import FieldType
from jobs.nodes.evidence import is_written_in


@pytest.mark.parametrize(
    ("amount", "spellings", "others"),
    [
        (
            "1284.50",
            ["EUR 1,284.50", "1.284,5", "1\u202f284€50", "1'284.500"],
            ["1,284", "1284.55"],
        ),
        ("64000", ["$64,000.00", "٦٤٠٠٠"], ["640,00 €", "164000", "no sum"]),
        ("-100000", ["(1,00,000)"], ["10000"]),
        ("0.5", ["0,50", "$.50"], ["5", "10.5"]),
        ("0", ["0.00"], ["10", "none"]),
    ],
)
def test_an_amount_is_found_however_it_is_spelled(amount, spellings, others):
    found = [t for t in spellings + others if is_written_in(t, FieldType.MONEY, Decimal(amount), 1)]
    assert found == spellings


@pytest.mark.parametrize(
    ("day", "text", "is_there"),
    [
        ("2027-03-03", "avant le 3 mars", True),
        ("2019-03-03", "03/03/19", True),
        ("2027-02-15", "20270215T0900", True),
        ("2023-01-01", "Date: 2027-01-02", False),
        ("2027-01-31", "as soon as you can", False),
    ],
)
def test_a_date_needs_its_day_and_a_far_one_its_year(day, text, is_there):
    assert is_written_in(text, FieldType.DATE, day, 2027) is is_there


def test_an_address_is_found_in_any_letter_case():
    assert is_written_in("Ann <ANN@x.example>", FieldType.EMAIL, "ann@x.example", 2027)
    assert not is_written_in("Ann", FieldType.EMAIL, "ann@x.example", 2027)
