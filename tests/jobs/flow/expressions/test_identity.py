from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.flow.expressions.comparing import contains, equal
from jobs.flow.expressions.frame import Frame, Scope
from jobs.flow.failures import PermanentError

TIMES = ["2027-01-01T01:00+01:00", "2027-01-01 00:00:00Z", "2027-01-01T00:00", "2027-13-01T00:00Z"]
NUMBERS = [0, 1, 100, *map(Decimal, ("-0.0", "1.00", "1E+2", "0.50", "0.5"))]
VALUES = st.recursive(
    st.sampled_from([None, True, False, "", "1", "True", "null", "a", "A", *NUMBERS, *TIMES]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


def outcome(search, *arguments):
    try:
        return search(*arguments)
    except PermanentError as error:
        return error.message


@given(st.lists(VALUES, min_size=3, max_size=6), st.lists(VALUES, min_size=8, max_size=14))
def test_an_indexed_list_answers_and_refuses_as_comparing_each_item_does(parts, items):
    frame = Frame(Scope({}, None))
    for part in parts:
        one_by_one = outcome(any, (equal(frame, part, item) for item in items))
        assert outcome(contains, frame, part, items) == one_by_one


@pytest.mark.parametrize(
    ("one", "other", "are_equal"),
    [
        ("{'a': 1, 'b': [2.50]}", "{'b': [2.5], 'a': 1.0}", True),
        ("'2027-01-01 01:00+01:00'", "'2027-01-01T00:00:00Z'", True),
        ("[true]", "[1]", False),
        ("true", "1", False),
        ("none", "'null'", False),
        ("['1']", "[1]", False),
    ],
)
def test_every_operation_has_the_same_equality(value, one, other, are_equal):
    assert value(f"{one} == {other}") == value(f"{other} == {one}") == are_equal
    assert value(f"{one} in [{other}] * 20") == are_equal
    assert value(f"[{one}, {other}] | unique | length") == 2 - are_equal
    assert value(f"[[{one}], [{other}]] | groupby('0') | length") == 2 - are_equal


def test_two_long_lists_are_compared_within_the_budget(scope, value, render):
    def row(n):
        times = {"at": f"2027-01-01T00:00:00.{n:06}Z"}
        return {"id": n, "total": Decimal(n) / 4, **times} | dict.fromkeys("abcdefg", "Some text")

    scope.values["old"] = [row(n) for n in range(50_000)]
    scope.values["new"] = [dict(reversed(row(n).items())) for n in range(2, 50_002)]
    assert value("new | reject('in', old) | map(attribute='id')") == [50_000, 50_001]
    assert value("new | select('in', old) | length") == 49_998
    assert value("(old + new) | unique | length") == 50_002
    for key in ("id", "total", "at"):
        assert value(f"new | rejectattr('{key}', 'in', old | map(attribute='{key}')) | length") == 2
    assert render("{% for r in new if r not in old %}{{ r.id }} {% endfor %}") == "50000 50001 "
