from dataclasses import dataclass, field

from jobs.engine.memory import MemoryBudget

MEGABYTE = 2**20


@dataclass(eq=False)
class Step:
    lane: str
    large_inputs: dict = field(default_factory=dict)


def reserves(budget, step, megabytes, value=None):
    return budget.try_to_reserve(step, {value or step: megabytes * MEGABYTE})


def test_holders_that_all_want_more_do_not_wait_for_each_other():
    budget, first, second = MemoryBudget(), Step("a"), Step("a")
    assert reserves(budget, first, 4) and reserves(budget, second, 4)
    assert [reserves(budget, step, 5) for step in (first, second)] == [True, False]


def test_the_largest_step_does_not_wait_for_small_ones_that_hang():
    budget = MemoryBudget()
    assert all(reserves(budget, Step(lane), 1) for lane in "abc" * 8)
    assert reserves(budget, Step("d"), 60)


def test_a_workflow_that_holds_much_leaves_room_for_another_but_not_for_any_number():
    budget = MemoryBudget()
    assert [reserves(budget, Step(lane), 20) for lane in "aabc"] == [True, False, True, False]
    assert reserves(budget, Step("d"), 1)


def test_a_value_that_many_steps_read_counts_once():
    budget = MemoryBudget()
    assert all(reserves(budget, Step("a"), 20, "the list") for _ in range(100))


def test_a_successor_keeps_the_room_of_what_it_was_handed():
    budget, first = MemoryBudget(), Step("a")
    reserves(budget, first, 20)
    budget.release({first}, [Step("a", {"its data": 20 * MEGABYTE})])
    assert not reserves(budget, Step("a"), 20)
