from decimal import Decimal

import pytest

SHARED = "{% set a = [1] %}{% set b = [1] %}" + "{% set a = [a, a] %}{% set b = [b, b] %}" * 60


@pytest.mark.parametrize(
    "source",
    [
        "9 ** (9 ** 9)",
        "1e900 + 1e-900",
        "'a' * 10 ** 12",
        "[1] * 10 ** 12",
        "'a' | pad(10 ** 12)",
        "('a' * 99999) | replace('a', 'b' * 99999)",
        "[[[1] * 2000] * 2000] * 2000",
        "['a' * 10 ** 6] * 10 ** 4",
        "now | add_working_days(10 ** 9)",
        "{% set a = 'ab' %}" + "{% set a = a ~ a %}" * 60,
        "{% set a = 99 %}" + "{% set a = a * a %}" * 60,
        "{% set a = [] %}" + "{% set a = [a] %}" * 200 + "{{ a }}",
        SHARED + "{{ a == b }}",
        "{% set l = [1] * 9999 %}{% for a in l %}{% for b in l %}{% endfor %}{% endfor %}",
    ],
    ids=lambda source: source[:40],
)
def test_a_runaway_is_stopped(failure, source):
    assert failure(source).code == "expression_too_costly"


def test_honest_work_on_a_long_list_passes(scope, value, render):
    scope.values["rows"] = [
        {"id": n, "name": "a", "price": Decimal("0.10")} for n in range(100_000)
    ]
    assert value("rows | selectattr('id', 'ge', 50000) | sum('price')") == 5000
    table = (
        "{% for r in rows %}{{ loop.index }},{{ r.name | upper }},{{ r.price * 2 }}\n{% endfor %}"
    )
    assert render(table).endswith("\n100000,A,0.20\n")


def test_honest_work_on_the_largest_payload_passes(scope, value):
    scope.values["text"] = "a" * 25_000_000
    assert value("{'file': text | trim | upper | b64encode} | tojson | length") == 33_333_347
