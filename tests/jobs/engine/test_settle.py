from threading import Barrier

import pytest

from tests.support.driver import chain, node, set_
from tests.support.remote import Reply

DIAMOND = """
    name: Diamond
    nodes:
      start: {type: trigger.manual, next: check}
      check:
        type: if
        with: {condition: trigger.input.long}
        next: {true: a, false: join}
      a: {type: set, with: {values: {}}, next: b}
      b: {type: set, with: {values: {}}, next: c}
      c: {type: set, with: {values: {n: 3}}, next: join}
      join: {type: set, with: {values: {n: "{{ data.c.n | default(0) }}"}}}
"""


def test_each_step_of_a_chain_reads_the_one_before(runwell):
    steps = [set_(n="{{ trigger.input.n }}")]
    steps += [set_(n=f"{{{{ data.n{number}.n + 1 }}}}") for number in range(1, 10)]
    run_id = runwell.run(chain(*steps), {"n": 1})

    run = runwell.get(run_id)
    assert run.status == "succeeded"
    assert run.created_at <= run.started_at <= run.finished_at
    assert runwell.steps(run_id)["n10"].data == {"n": 10}


@pytest.mark.parametrize(("long", "side", "n"), [(True, "succeeded", 3), (False, "skipped", 0)])
def test_a_join_runs_once_whichever_side_is_taken(runwell, long, side, n):
    steps = runwell.steps(runwell.run(DIAMOND, {"long": long}))

    assert [steps[name].status for name in "abc"] == [side] * 3
    assert (steps["join"].status, steps["join"].attempt) == ("succeeded", 1)
    assert steps["join"].data == {"n": n}


def test_parallel_branches_run_at_the_same_time_and_join(runwell, remote):
    both_arrived = Barrier(2, timeout=10)
    remote.answer("/", lambda request: Reply(json={"place": both_arrived.wait()}))
    call = node("http", {"url": remote.url + "/"}, next="join")
    nodes = {
        "start": node("trigger.manual", next=["a", "b"]),
        "a": call,
        "b": call,
        "join": set_(total="{{ data.a.body.place + data.b.body.place }}"),
    }
    run_id = runwell.run({"name": "Both", "nodes": nodes})

    assert runwell.steps(run_id)["join"].data == {"total": 1}


def test_only_the_branches_of_the_trigger_that_fired_run(runwell):
    nodes = {
        "hook": node("trigger.webhook", next=["hooked", "either"]),
        "start": node("trigger.manual", next="either"),
        "hooked": set_(),
        "either": set_(),
    }
    assert runwell.statuses(runwell.run({"name": "Two", "nodes": nodes})) == {
        "hook": "skipped",
        "hooked": "skipped",
        "start": "succeeded",
        "either": "succeeded",
    }


def test_a_trigger_that_leads_nowhere_succeeds_at_once(runwell):
    runwell.publish(chain())
    assert runwell.get(runwell.start()).status == "succeeded"


def test_a_run_keeps_the_version_that_it_started_on(runwell):
    runwell.publish(chain(set_(version=1)))
    old = runwell.start()
    new = runwell.run(chain(set_(version=2)))

    assert [runwell.steps(each)["n1"].data["version"] for each in (old, new)] == [1, 2]
    assert [runwell.get(each).version.number for each in (old, new)] == [1, 2]


def test_a_failure_lets_other_branches_end_and_then_fails_the_run(runwell):
    nodes = {
        "start": node("trigger.manual", next=["bad", "a"]),
        "bad": set_(x="{{ trigger.input.Amount }}") | {"next": ["behind", "join"]},
        "behind": set_(),
        "a": set_() | {"next": "b"},
        "b": set_() | {"next": "join"},
        "join": set_(),
    }
    run_id = runwell.run({"name": "Fails", "nodes": nodes}, {"amount": 1})

    run, statuses = runwell.get(run_id), runwell.statuses(run_id)
    assert (run.status, run.error["code"], run.error["node"]) == ("failed", "missing_value", "bad")
    assert "Did you mean 'amount'?" in run.error["message"]
    assert (statuses["bad"], statuses["b"]) == ("failed", "succeeded")
    assert [runwell.steps(run_id)[name].reason for name in ("behind", "join")] == ["run_failed"] * 2


def test_a_failure_that_continues_stays_on_its_step(runwell):
    run_id = runwell.run(chain(node("fail", {"message": "No"}, on_error="continue"), set_()))

    assert (runwell.get(run_id).status, runwell.get(run_id).error) == ("succeeded", None)
    assert runwell.statuses(run_id) == {"start": "succeeded", "n1": "failed", "n2": "succeeded"}


def test_a_failure_that_branches_hands_its_error_on(runwell):
    nodes = {
        "start": node("trigger.manual", next="try"),
        "try": set_(x="{{ 1 / 0 }}")
        | {"on_error": "branch", "next": {"out": "on", "error": "mend"}},
        "on": set_(),
        "mend": set_(code="{{ data.try.error.code }}"),
    }
    run_id = runwell.run({"name": "Branch", "nodes": nodes})

    steps = runwell.steps(run_id)
    assert runwell.get(run_id).status == "succeeded"
    assert (steps["try"].status, steps["try"].port, steps["on"].status) == (
        "failed",
        "error",
        "skipped",
    )
    assert steps["mend"].data == {"code": "expression_error"}


@pytest.mark.parametrize(
    ("options", "status", "reason"),
    [
        ({"disabled": True}, "succeeded", "disabled"),
        ({"only_when": "1 > 2"}, "skipped", "only_when"),
    ],
)
def test_a_step_that_is_passed_over_calls_nothing_and_the_run_goes_on(
    runwell, remote, options, status, reason
):
    steps = runwell.steps(runwell.run(chain(node("http", {"url": remote.url}, **options), set_())))

    assert (steps["n1"].status, steps["n1"].reason, steps["n2"].status) == (
        status,
        reason,
        "succeeded",
    )
    assert remote.requests == []


def test_a_fan_out_wider_than_the_worker_still_joins_once(runwell, configure):
    configure(WORKER_THREADS="4")
    names = [f"b{number}" for number in range(30)]
    nodes = {"start": node("trigger.manual", next="fan"), "fan": set_() | {"next": names}}
    nodes |= {name: set_(n=1) | {"next": "join"} for name in names}
    nodes["join"] = set_(seen="{{ data | length }}")
    run_id = runwell.run({"name": "Wide", "nodes": nodes})

    assert runwell.steps(run_id)["join"].data == {"seen": 31}
    assert (runwell.get(run_id).status, runwell.get(run_id).tally) == ("succeeded", {})
