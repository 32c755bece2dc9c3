import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.flow.differences import can_be_compared, differences
from jobs.nodes.catalogue import CATALOGUE
from tests.support.driver import chain, node, set_

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["a", "b", "set"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["a", "b", "type", "with", "next"]), inner, max_size=3)
    ),
    max_leaves=8,
)


def between(before, after):
    return differences(before, after, CATALOGUE)


def listed(changes):
    return [(".".join(map(str, c.path)), c.change, c.before, c.after) for c in changes]


def test_naming_a_join_is_a_change_to_its_node():
    [change] = between(chain(set_()), chain(set_() | {"join": "all"})).nodes
    assert listed(change.settings) == [("join", "added", None, "all")]


def test_nodes_settings_and_connections_are_each_told_apart():
    before = chain(set_(a=1, b=[1, 2], gone=None), set_(), name="Old")
    after = chain(set_(a=1, b=[1, 3], new={"x": 1}), name="New")
    after["nodes"]["n1"]["next"], after["nodes"]["stop"] = "stop", node("fail")
    found = between(before, after)
    assert listed(found.settings) == [("name", "changed", "Old", "New")]
    changes = [(each.name, each.change) for each in found.nodes]
    assert changes == [("n1", "changed"), ("stop", "added"), ("n2", "removed")]
    assert listed(found.nodes[0].settings) == [
        ("with.values.b.1", "changed", 2, 3),
        ("with.values.new.x", "added", None, 1),
        ("with.values.gone", "removed", None, None),
    ]
    assert found.connections == {("n1", "out", "stop"): "added", ("n1", "out", "n2"): "removed"}


def test_spelling_and_the_order_of_keys_do_not_count():
    before, after = chain(set_(a=1, b=2)), chain(set_(b=2, a=1))
    after["nodes"]["start"] |= {"next": {"out": ["n1"]}, "with": None}
    assert not between(before, after)


@pytest.mark.parametrize(("old", "new"), [(1, True), (0, False), (1, "1"), ([], {}), ({}, None)])
def test_values_that_only_look_alike_differ(old, new):
    [changed] = between(chain(set_(a=old)), chain(set_(a=new))).nodes
    assert listed(changed.settings) == [("with.values.a", "changed", old, new)]


def test_a_rule_is_compared_as_the_chain_that_it_runs():
    def rule(when, **options):
        actions = [node("task", {"title": "Call"}, id="todo", **options)]
        return {"name": "Rule", "rule": {"record": "booking", "when": when, "actions": actions}}

    trigger, action = between(rule("created"), rule("updated", active=False)).nodes
    assert listed(trigger.settings) == [("with.when", "changed", "created", "updated")]
    assert (action.name, action.change) == ("todo", "removed")


@given(VALUES, VALUES)
@settings(max_examples=150)
def test_any_faulty_draft_equals_itself_and_differs_alike_in_both_directions(one, other):
    before, after = {"name": "A", "nodes": one}, {"name": "A", "nodes": other}
    if can_be_compared(before) and can_be_compared(after):
        assert not between(before, before)
        assert bool(between(before, after)) == bool(between(after, before))
