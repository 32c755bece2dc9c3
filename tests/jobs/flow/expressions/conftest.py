from datetime import UTC, datetime
from decimal import Decimal

import pytest

from jobs.flow.expressions import Scope, compile_template
from jobs.flow.failures import PermanentError


@pytest.fixture
def scope():
    """A Friday in Paris, two days before the clocks go forward."""
    lines = [
        {"sku": "b", "price": Decimal("0.10"), "paid": True},
        {"sku": "A", "price": Decimal("0.20"), "paid": False, "note": "gift"},
    ]
    body = {"amount": 4000, "id": 9007199254740993, "items": lines, "count": "12", "owner": None}
    values = {
        "trigger": {"body": body, "headers": {"x-github-event": "push"}},
        "data": {"fetch": {"headers": {"etag": "v1"}, "body": {"etag": "v2"}}},
        "lines": lines,
    }
    return Scope(values, datetime(2026, 3, 27, 16, 30, tzinfo=UTC), "en", "Europe/Paris")


@pytest.fixture
def render(scope):
    return lambda source: compile_template(source).evaluate(scope)


@pytest.fixture
def value(render):
    return lambda source: render("{{ " + source + " }}")


@pytest.fixture
def failure(render):
    def fail(source):
        with pytest.raises(PermanentError) as raised:
            render(source if "{%" in source else "{{ " + source + " }}")
        return raised.value

    return fail
