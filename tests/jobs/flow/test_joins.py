"""Publishing refuses a join that could run past a rejected approval, and no other."""

import random
from itertools import product

import pytest

from jobs.flow.validation import check_document
from jobs.nodes.catalogue import CATALOGUE
from tests.support.driver import node, set_

KINDS = {
    "start": node("trigger.manual"),
    "hook": node("trigger.webhook"),
    "ask": node("approval", {"title": "Pay?"}),
    "if": node("if", {"condition": "true"}),
    "loop": node("loop", {"items": "[1]"}),
}


def document_of(wiring, **joins):
    """From `a.port>b a>c`. The start of a name gives the node's type, by default `set`."""
    nodes = {}
    for source, target in (each.split(">") for each in wiring.split()):
        source, _, port = source.partition(".")
        for name in (source, target):
            nodes.setdefault(name, KINDS.get(name.rstrip("0123456789"), set_()) | {"next": {}})
        nodes[source]["next"].setdefault(port or "out", []).append(target)
    for name, join in joins.items():
        nodes[name]["join"] = join
    return {"name": "Joins", "nodes": nodes}


def faults_of(wiring, **joins):
    return check_document(document_of(wiring, **joins), CATALOGUE, None)[1]


BESIDE = "start>ask start>load ask.approved>pay load>pay"


@pytest.mark.parametrize(
    "wiring",
    [
        BESIDE,
        f"{BESIDE} pay>a pay>b a>log b>log",
        "start>ask start>load ask.approved>a a>b b>pay load>pay",
        "start>load load>ask load>pay ask.approved>pay",
        "start>ask1 start>ask2 ask1.approved>pay ask2.approved>pay",
        "start>if1 start>if2 if1.true>ask if2.false>pay ask.approved>pay",
        "start>if if.true>a if.false>a a>ask if.false>pay ask.approved>pay",
        "start>loop loop.each>ask loop.each>load ask.approved>pay load>pay",
        "start>ask start>load ask.approved>loop loop.each>a loop.done>pay load>pay",
        "start>ask start>load ask.rejected>a load>a a>pay ask.approved>pay",
    ],
)
def test_a_node_that_another_branch_could_start_must_name_its_join(wiring):
    assert [(f.code, f.node, f.setting) for f in faults_of(wiring)] == [
        ("join_required", "pay", "join")
    ]
    assert faults_of(wiring, pay="all") == faults_of(wiring, pay="any") == []


@pytest.mark.parametrize(
    "wiring",
    [
        "start>if if.true>ask if.false>pay ask.approved>pay",
        "start>if if.true>a a>ask if.false>b b>pay ask.approved>pay",
        "start>if if.true>ask1 if.false>ask2 ask1.approved>pay ask2.approved>pay",
        "start>ask ask.approved>pay ask.rejected>tell pay>log tell>log ask.expired>log",
        "start>ask1 ask1.approved>pay ask1.expired>ask2 ask2.approved>pay",
        "start>ask ask.approved>a ask.approved>b a>pay b>pay",
        "start>ask hook>pay ask.approved>pay",
        "start>a start>b a>ask b>ask ask.approved>pay",
        "start>ask start>load ask.rejected>tell load>tell ask.approved>pay",
    ],
)
def test_branches_that_exclude_each_other_or_share_the_approval_need_no_join(wiring):
    assert faults_of(wiring) == []


def test_all_is_offered_only_where_every_connection_can_be_live():
    [plain] = faults_of(BESIDE)
    assert plain.message.startswith("'load' would start this node even if 'ask' is rejected")
    assert [fix.value for fix in plain.fixes] == ["all", "any"]

    mixed = "start>if start>load if.true>ask load>pay"
    [fault] = faults_of(f"{mixed} if.false>pay ask.approved>pay")
    assert [fix.value for fix in fault.fixes] == ["any"]
    assert faults_of(f"{mixed} if.false>ok ask.approved>ok ok>pay", pay="all") == []


def test_join_is_any_or_all_and_belongs_to_no_trigger_or_action():
    assert [f.code for f in faults_of("start>a", a="both")] == ["invalid_value"]
    assert [f.code for f in faults_of("start>a", start="all")] == ["misplaced_option"]
    rule = {"name": "Rule", "rule": {"actions": [set_() | {"join": "all"}]}}
    assert [f.code for f in check_document(rule, CATALOGUE, None)[1]] == ["misplaced_option"]


PORTS = {"ask": ["approved", "rejected"], "if": ["true", "false"]}


def ports_of(name):
    return PORTS.get(name.rstrip("0123456789"), ["out"])


def random_connections(rng):
    names, connections = ["start", "hook"], [("start", "out", "ask0"), ("hook", "out", "if0")]
    names += ["ask0", "if0"]
    for number in range(1, rng.randint(3, 8)):
        name = f"{rng.choice(['ask', 'if', 'step', 'step'])}{number}"
        sources = rng.choices(names, k=rng.choice([1, 1, 2, 2, 3]))
        connections += dict.fromkeys((each, rng.choice(ports_of(each)), name) for each in sources)
        names.append(name)
    return names, connections


def by_brute_force(names, connections, joins):
    """Tries every run. Gives the joins that one reaches, behind a rejection, without its help."""

    def reached(fired, choices):
        ran = {fired}
        for name in names[2:]:
            live = [s in ran and choices[s] == port for s, port, t in connections if t == name]
            if (all if joins.get(name) == "all" else any)(live):
                ran.add(name)
        return ran

    found = set()
    for ask in (name for name in names if name.startswith("ask")):
        regardless, gated = set(), set()
        for fired, *ports in product(names[:2], *map(ports_of, names)):
            ran = reached(fired, dict(zip(names, ports, strict=True)) | {ask: None})
            regardless |= ran if ask in ran else set()
        for source, port, target in connections:
            if (source, port) == (ask, "approved") or source in gated:
                gated.add(target)
                if target in regardless and (source == ask or source not in regardless):
                    found.add(target)
    return found - joins.keys()


@pytest.mark.parametrize("named", [["any"], ["any", "all"]])
def test_the_check_agrees_with_trying_every_run(named):
    rng, refused = random.Random(3), 0
    for _ in range(300):
        names, connections = random_connections(rng)
        joins = {name: rng.choice(named) for name in names[4:] if rng.random() < 0.3}
        wiring = " ".join(f"{source}.{port}>{target}" for source, port, target in connections)
        found = {fault.node for fault in faults_of(wiring, **joins)}
        expected = by_brute_force(names, connections, joins)
        refused += bool(found)
        if "all" in joins.values():  # it may then assume a run that cannot happen
            assert found or not expected, (wiring, joins)
        else:
            assert found == expected, (wiring, joins)
    assert 30 < refused < 270
