from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.flow.conditions import (
    Clause,
    Comparison,
    Condition,
    Gap,
    read_condition,
    why_false,
    write_condition,
)
from jobs.flow.expressions import Scope, compile_expression

RECORD = {
    "amount": 4000,
    "fee": Decimal("1250.50"),
    "status": "open",
    "due": "2027-03-01",
    "note": None,
    "contact": None,
}
SCOPE = Scope(
    {"record": RECORD, "trigger": {"body": RECORD}}, datetime(2027, 1, 2, tzinfo=UTC), "en", "UTC"
)

values = st.one_of(st.text(), st.integers(), st.booleans(), st.decimals(-(10**9), 10**9, places=2))
clauses = st.builds(
    lambda path, comparison, value, gap: Clause(
        path, comparison, value if comparison.takes_value else None, gap
    ),
    st.sampled_from(["record.amount", "record.contact.émail"]),
    st.sampled_from(Comparison),
    values,
    st.sampled_from(Gap),
)


@given(st.lists(clauses, min_size=1, max_size=4), st.booleans())
def test_what_is_written_reads_back_the_same(given_clauses, any_of):
    source = write_condition(Condition(tuple(given_clauses), any_of))
    read = read_condition(source)

    assert write_condition(read) == source
    assert [(each.path, each.comparison, each.value) for each in read.clauses] == [
        (each.path, each.comparison, each.value) for each in given_clauses
    ]


@pytest.mark.parametrize(
    "source",
    [
        "record.a > 1 and record.b > 1 or record.c > 1",
        "record.a > record.b",
        "record.a + 1 > 2",
        "1 < record.a < 3",
        "record.a in [1, 2]",
        "record.a is not none",
        "record.a is not none and record.b > 1",
        "record.a is not none and record.a != 1",
        "record.a | default(0) > 1",
        "record.a >= today",
        "record.a ==",
    ],
)
def test_anything_richer_stays_an_expression(source):
    assert read_condition(source) is None


@pytest.mark.parametrize(
    "comparison", sorted(set(Comparison) - {Comparison.IS_NOT, Comparison.EMPTY})
)
@pytest.mark.parametrize(
    ("path", "gap"), [("record.note", Gap.NULL), ("record.contact.email", Gap.MISSING)]
)
def test_an_empty_field_makes_a_comparison_false_and_no_error(comparison, path, gap):
    test = compile_expression(write_condition(Condition((Clause(path, comparison, "a", gap),))))

    assert not test.holds(SCOPE)
    assert "empty" in why_false(test, SCOPE)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("record.amount >= 5000", "amount 4,000 is below 5,000."),
        ("trigger.body.fee < -0.5", "fee 1,250.50 is not below -0.5."),
        ("record.amount > 1 and record.status == 'paid'", 'status is "open", not "paid".'),
        (
            "record.due <= '2027-02-01' or record.note is not empty",
            "due 2027-03-01 is after 2027-02-01; note is empty.",
        ),
        ("record.due < today", "due 2027-03-01 is not before today."),
        ("'x' in record.status and record.nope > 1", 'status "open" does not contain "x".'),
        ("record.amount * 2 > 9000", "record.amount * 2 > 9000 is false (record.amount = 4000)."),
    ],
)
def test_a_false_condition_names_the_clauses_that_failed(source, words):
    assert why_false(compile_expression(source), SCOPE) == words
