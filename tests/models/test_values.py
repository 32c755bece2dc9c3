from decimal import Decimal

import pytest

from models.values import dumps, loads


@pytest.mark.parametrize(
    "digits",
    [
        "0.10",
        "9007199254740993",
        "0.0000001",
        "-0.000000120",
        "1" * 30,
        "1.0",
        "0.00000000",
        "1E+30",
    ],
)
def test_a_number_keeps_its_digits(digits):
    assert dumps(loads(f"[{digits}]")) == f"[{digits}]"


def test_a_fraction_is_a_decimal_and_a_whole_number_an_integer():
    assert [type(number) for number in loads("[0.1, 1]")] == [Decimal, int]


def test_a_tiny_number_is_not_spelled_out():
    assert dumps(Decimal("1e-900")) == "1E-900"


def test_keys_keep_their_order_and_text_keeps_nul():
    text = '{"b":"\\u0000é","a":null}'
    assert dumps(loads(text)) == text
