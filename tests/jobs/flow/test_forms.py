from decimal import Decimal

import pytest

from jobs.flow.forms import FormField, read_answers
from jobs.refusals import Invalid


def read(answer, **field):
    return read_answers([FormField(name="x", **field)], {"x": answer})["x"]


@pytest.mark.parametrize(
    ("field", "answer", "value"),
    [
        ({}, 12, "12"),
        ({}, "  ", None),
        ({"type": "number", "default": 3}, None, 3),
        ({"type": "money"}, " 0.10 ", Decimal("0.10")),
        ({"type": "money"}, "12,400.00", Decimal("12400.00")),
        ({"type": "number"}, "1,87,50,000", 18750000),
        ({"type": "boolean"}, "Yes", True),
        ({"type": "boolean", "default": True}, False, False),
        ({"type": "date"}, "2027-03-31", "2027-03-31"),
        ({"type": "choice", "options": ["Travel"]}, "travel", "Travel"),
    ],
)
def test_answers_are_read_as_their_fields_type(field, answer, value):
    assert repr(read(answer, **field)) == repr(value)


@pytest.mark.parametrize(
    ("field", "answer", "words"),
    [
        ({"required": True}, "", "is required"),
        ({}, [1], "a single value"),
        ({"type": "number"}, "1,234", "no separator"),
        ({"type": "number"}, "1.234,50", "no separator"),
        ({"type": "number"}, "1,2,3", "no separator"),
        ({"type": "date"}, "01/02/2027", "2027-03-31"),
        ({"type": "email"}, "ada", "an email address"),
        ({"type": "boolean"}, "perhaps", "true or false"),
        ({"type": "choice", "options": ["a", "b"]}, "c", "one of a, b"),
    ],
)
def test_a_wrong_answer_names_its_field(field, answer, words):
    with pytest.raises(Invalid, match=words) as refusal:
        read(answer, **field)
    assert refusal.value.field == "x"


def test_an_answer_to_no_field_is_refused():
    with pytest.raises(Invalid, match="Did you mean 'amount'"):
        read_answers([FormField(name="amount")], {"Amount": 1})
