"""Random workflows that wait, call and loop, among random signals, cancels and retries."""

import os
import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import select

from jobs.engine.execute import begin
from jobs.engine.waiting.decisions import decide
from jobs.engine.waiting.delivery import deliver_notices
from jobs.recovery.cancel import cancel
from jobs.recovery.retry import retry
from jobs.refusals import Conflict
from models import clock
from models.database import db
from models.run import Run
from models.step import Step
from models.tables import notices, waits
from tests.support.driver import node, set_
from tests.support.hand import Hand

FLAKY = node("fail", only_when="now < trigger.input")  # until the clock has passed the input
PLAIN = [
    set_(),
    FLAKY,
    FLAKY | {"on_error": "continue"},
    node("wait", {"for": "1h"}),
    node("wait", {"for": "9h", "signal": "k"}),
    node("signal", {"key": "k"}),
    node("approval", {"title": "?", "expires": "5h"}),
]
CALL = node("call", {"workflow": "child", "input": "{{ trigger.input }}"})


def grow(rng, nodes, entry, choices, names, depth=0):
    """Adds a few nodes behind the entry, which is a node and its port."""
    ends = [entry]
    for _ in range(rng.randint(1, 4 - depth)):
        name = next(names)
        for source, port in set(rng.choices(ends, k=rng.randint(1, 2))):
            nodes[source]["next"].setdefault(port, []).append(name)
        if depth < 2 and rng.random() < 0.25:
            settings = {"items": [1, 2, 3], "concurrency": rng.choice([1, 2, None])}
            nodes[name] = node("loop", settings, next={})
            grow(rng, nodes, (name, "each"), choices, names, depth + 1)
        else:
            nodes[name] = rng.choice(choices) | {"next": {}}
        nodes[name]["join"] = "any"
        ports = {
            "loop": ["done"],
            "wait": ["elapsed", "signal"],
            "approval": ["approved", "expired"],
        }
        ends += [(name, port) for port in ports.get(nodes[name]["type"], ["out"])]


def random_workflow(rng, trigger, choices):
    nodes = {"start": node(trigger, next={})}
    grow(rng, nodes, ("start", "out"), choices, (f"n{number}" for number in count()))
    return {"name": "Random", "nodes": nodes}


class Life:
    def __init__(self, runwell, rng):
        self.runwell, self.rng, self.held, self.worker = runwell, rng, [], Hand()
        self.kept = {}

    def runs(self):
        db.session.rollback()
        return db.session.scalars(select(Run).order_by(Run.id)).all()

    def work_a_little(self):
        self.rng.shuffle(self.held)
        batch = [self.held.pop() for _ in range(min(len(self.held), self.rng.randint(1, 4)))]
        claims = self.worker.commit_before_notices(list(map(begin, batch)), self.rng.randint(0, 6))
        assert not {claim.key for claim in claims} & self.kept.keys()
        self.held += claims

    def meddle(self):
        rng, runwell, member = self.rng, self.runwell, self.runwell.member
        failed = [run for run in self.runs() if run.status == "failed"]
        with suppress(Conflict):
            match rng.choice(["time", "time", "signal", "decide", "retry", "retry", "cancel"]):
                case "time":
                    runwell.travel(hours=1)  # which also lapses every lease
                    if any(claim.takeovers >= 3 for claim in self.held):
                        runwell.travel(hours=-1)
                case "signal":
                    runwell.signal("k", cancels=rng.random() < 0.2)
                case "decide" if pending := runwell.pending_approvals():
                    decide(member, rng.choice(pending).id, rng.random() < 0.7)
                case "retry" if failed:
                    retry(member, rng.choice(failed).id)
                case "cancel" if rng.random() < 0.4:
                    cancel(member, rng.choice(self.runs()).id)

    def check_that_successes_never_change(self):
        db.session.rollback()
        found = db.session.execute(
            select(Step.run_id, Step.node, Step.finished_at).filter_by(status="succeeded")
        )
        now = {(run_id, name): finished_at for run_id, name, finished_at in found}
        assert self.kept.items() <= now.items()
        self.kept = now

    def run_to_the_end(self):
        self.worker.commit_before_notices(list(map(begin, self.held)), 0)
        self.held = []
        for _ in range(200):
            self.runwell.pass_time(hours=10)
            self.check_that_successes_never_change()
            if all(run.status.is_final for run in self.runs()):
                return
        pytest.fail("A run never ended")


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_LIVES", 8))))
def test_every_run_ends_and_no_settled_step_runs_twice(runwell, seed):
    rng = random.Random(seed)
    runwell.publish(random_workflow(rng, "trigger.called", PLAIN), "child")
    for slug in "abc":
        runwell.publish(random_workflow(rng, "trigger.manual", [*PLAIN, CALL, CALL]), slug)
        runwell.start((clock.now() + timedelta(hours=rng.randint(2, 12))).isoformat(), slug)

    life = Life(runwell, rng)
    for _ in range(200):
        rng.choices([life.work_a_little, deliver_notices, life.meddle], [5, 3, 2])[0]()
        life.check_that_successes_never_change()
    life.run_to_the_end()
    # By now nothing is flaky, so one more Retry leaves only failures that a cancel caused.
    for run in [run for run in life.runs() if run.status == "failed" and run.parent_id is None]:
        retry(runwell.member, run.id)
    life.run_to_the_end()

    causes = {
        run.error["code"] for run in life.runs() if run.status == "failed" and not run.parent_id
    }
    assert causes <= {"call_cancelled", "call_failed", "iteration_failed"}
    assert all(step.status.is_settled for step in db.session.scalars(select(Step)))
    assert [db.session.execute(select(table)).all() for table in (waits, notices)] == [[], []]
    assert runwell.pending_approvals() == []
    children = Counter(
        (run.parent_id, run.parent_node, run.position) for run in life.runs() if run.parent_id
    )
    assert set(children.values()) <= {1}
