"""Random graphs, finished in random orders and batches, against a plain statement of the rule."""

import random

import pytest

from tests.support.driver import node, set_
from tests.support.hand import Hand

BROKEN = set_(x="{{ 1 / 0 }}")
# For each kind: the node, its ports, then its status and its live port once it is reached.
KINDS = {
    "set": (set_(), ["out"], "succeeded", "out"),
    "true": (node("if", {"condition": "true"}), ["true", "false"], "succeeded", "true"),
    "false": (node("if", {"condition": "false"}), ["true", "false"], "succeeded", "false"),
    "disabled": (BROKEN | {"disabled": True}, ["out"], "succeeded", "out"),
    "left out": (BROKEN | {"only_when": "false"}, ["out"], "skipped", "out"),
    "continue": (BROKEN | {"on_error": "continue"}, ["out"], "failed", "out"),
    "branch": (BROKEN | {"on_error": "branch"}, ["out", "error"], "failed", "error"),
    "stop": (BROKEN, ["out"], "failed", None),
    "fired": (node("trigger.manual"), ["out"], "succeeded", "out"),
    "idle": (node("trigger.webhook"), ["out"], "skipped", None),
}


def random_graph(rng):
    """Each node's kind, in an order that connections follow, and the connections."""
    kinds, connections = {"start": "fired", "hook": "idle"}, []
    for number in range(rng.randint(1, 14)):
        name = f"n{number}"
        for source in rng.choices(list(kinds), k=rng.randint(1, 3)):
            connections.append((source, rng.choice(KINDS[kinds[source]][1]), name))
        kinds[name] = rng.choice(["set", "set", *list(KINDS)[:-2]])
    for name in [name for name, kind in kinds.items() if kind == "branch"]:
        kinds.setdefault("mend", "set")
        connections.append((name, "error", "mend"))
    return kinds, connections


def random_joins(kinds, rng):
    return {name: rng.choice([any, all]) for name in list(kinds)[2:] if rng.random() < 0.5}


def document_of(kinds, connections, joins):
    nodes = {name: KINDS[kind][0] | {"next": {}} for name, kind in kinds.items()}
    for name, join in joins.items():
        nodes[name]["join"] = join.__name__
    for source, port, target in connections:
        nodes[source]["next"].setdefault(port, []).append(target)
    return {"name": "Random", "nodes": nodes}


def by_the_rule(kinds, connections, joins):
    """Each node's status and port, and the nodes that lie behind an unhandled failure."""
    expected, given_up = {}, set()
    for name, kind in kinds.items():
        incoming = [(source, port) for source, port, target in connections if target == name]
        live = [expected[source][1] == port for source, port in incoming]
        if any(s in given_up or expected[s] == ("failed", None) for s, _ in incoming):
            given_up.add(name)
        reached = not incoming or (joins.get(name, any)(live) and name not in given_up)
        expected[name] = KINDS[kind][2:] if reached else ("skipped", None)
    return expected, given_up


@pytest.mark.parametrize("seed", range(4))
def test_every_order_of_completion_obeys_the_readiness_rule(runwell, seed):
    rng = random.Random(seed)
    for _ in range(15):
        kinds, connections = random_graph(rng)
        joins = random_joins(kinds, rng)
        expected, given_up = by_the_rule(kinds, connections, joins)
        runwell.publish(document_of(kinds, connections, joins))
        run_ids = runwell.start_many([{}] * 4)

        worker, held, started = Hand(), [], []
        while held := held or worker.claim():
            rng.shuffle(held)
            batch = [held.pop() for _ in range(rng.randint(1, min(len(held), 5)))]
            for claim in batch:
                started.append(claim.key)
                steps = runwell.steps(claim.run.id)
                sources = [source for source, _, target in connections if target == claim.node.name]
                assert all(steps[source].status.is_settled for source in sources)
            held += worker.finish(*batch, room=rng.randint(0, 5))

        assert len(started) == len(set(started))
        stopped = any(outcome == ("failed", None) for outcome in expected.values())
        for run_id in run_ids:
            steps = runwell.steps(run_id)
            assert {name: (step.status, step.port) for name, step in steps.items()} == expected
            assert {name for name in steps if steps[name].reason == "run_failed"} == given_up
            assert runwell.get(run_id).status == ("failed" if stopped else "succeeded")
