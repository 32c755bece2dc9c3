import pytest

from tests.support.driver import chain, node

CASES = [
    {"port": "none", "condition": "trigger.input.n is not defined"},
    {"port": "big", "condition": "trigger.input.n > 100"},
    {"port": "some", "condition": "trigger.input.n > 0"},
]


@pytest.mark.parametrize(
    ("given", "port"), [({}, "none"), ({"n": 500}, "big"), ({"n": 5}, "some"), ({"n": 0}, "other")]
)
def test_the_first_case_that_holds_wins_and_later_ones_are_not_read(runwell, given, port):
    step = runwell.steps(runwell.run(chain(node("switch", {"cases": CASES})), given))["n1"]

    assert step.port == port
    assert "trigger.input.n" in step.data["summary"]
