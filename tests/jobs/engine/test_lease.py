import pytest

from jobs.engine import lease
from jobs.engine.execute import execute
from models.database import transaction
from tests.support.driver import chain, node, set_
from tests.support.hand import Hand
from tests.support.remote import Reply


def lapse(runwell):
    runwell.travel(seconds=16)


def test_a_held_step_is_taken_over_only_once_its_lease_lapses(runwell):
    runwell.publish(chain(set_()))
    run_id = runwell.start()
    assert runwell.get(run_id).status == "queued"
    Hand().claim()

    assert (runwell.get(run_id).status, Hand().claim()) == ("running", [])
    lapse(runwell)
    runwell.work()
    step = runwell.steps(run_id)["n1"]
    assert (step.status, step.attempt, step.takeovers) == ("succeeded", 1, 1)


def test_a_renewed_lease_is_not_taken_over(runwell):
    runwell.publish(chain(set_()))
    runwell.start()
    claims = Hand().claim()
    runwell.travel(seconds=10)
    with transaction() as connection:
        assert lease.renew(connection, claims) == {claims[0].key}
    runwell.travel(seconds=10)

    assert Hand().claim() == []


@pytest.mark.parametrize("thaws_first", [True, False])
def test_a_frozen_workers_result_is_refused(runwell, thaws_first):
    runwell.publish(chain(set_(by="?"), set_()))
    run_id = runwell.start()
    frozen, other = Hand(), Hand()
    stale = execute(*frozen.claim())
    stale.data = {"by": "the frozen worker"}
    lapse(runwell)
    taken_over = other.claim()

    if thaws_first:
        assert frozen.commit([stale]) == []
    successors = other.finish(*taken_over)
    assert frozen.commit([stale]) == []
    assert [claim.node.name for claim in successors] == ["n2"]
    assert runwell.steps(run_id)["n1"].data == {"by": "?"}


def test_a_worker_that_took_a_step_over_from_itself_settles_it_once(runwell):
    runwell.publish(chain(set_(), set_()))
    runwell.start()
    worker = Hand()
    first = worker.claim()
    lapse(runwell)

    assert len(worker.finish(*worker.claim(), *first)) == 1


@pytest.fixture
def charge(runwell, remote):
    runwell.publish(chain(node("http", {"url": remote.url, "json": {"n": 1}, "idempotent": False})))
    return runwell.start()


def test_a_write_that_had_left_is_interrupted_by_a_takeover(runwell, remote, charge):
    Hand().die_while_writing()
    lapse(runwell)
    runwell.work()

    assert (runwell.get(charge).error["code"], remote.requests) == ("interrupted", [])
    assert runwell.steps(charge)["n1"].input["json"] == {"n": 1}


def test_a_write_that_left_at_the_last_takeover_still_shows_what_was_sent(runwell, remote):
    runwell.publish(chain(node("http", {"url": remote.url, "json": "{{ trigger.input }}"})))
    run_id = runwell.start(7)
    for die in [Hand().claim] * 4 + [Hand().die_while_writing]:
        die()
        lapse(runwell)
    runwell.work()

    step = runwell.steps(run_id)["n1"]
    assert (step.takeovers, step.error["code"], step.input["json"]) == (5, "interrupted", 7)


def test_a_write_that_had_not_left_is_sent_by_the_next_worker(runwell, remote, charge):
    Hand().claim()
    lapse(runwell)
    runwell.work()

    assert (runwell.get(charge).status, len(remote.requests)) == ("succeeded", 1)


@pytest.mark.parametrize("taken_over_by", ["another worker", "itself"])
def test_a_frozen_worker_does_not_send_a_write_that_was_taken_over(
    runwell, remote, charge, taken_over_by
):
    frozen = Hand()
    [stale] = frozen.claim()
    lapse(runwell)
    other = frozen if taken_over_by == "itself" else Hand()
    [fresh] = other.claim()

    assert lease.mark_leaving([stale, fresh]) == {fresh}
    frozen.finish(stale)
    assert remote.requests == []


def test_that_a_write_is_leaving_is_committed_before_it_arrives(runwell, remote, app, charge):
    def report(request):
        with app.app_context():
            return Reply(json=runwell.steps(charge)["n1"].has_left)

    remote.answer("/", report)
    runwell.work()

    step = runwell.steps(charge)["n1"]
    assert (step.data["body"], step.has_left) == (True, None)


def test_a_step_fails_at_its_fifth_takeover(runwell):
    runwell.publish(chain(set_()))
    run_id = runwell.start()
    for _ in range(5):
        Hand().claim()
        lapse(runwell)
    runwell.work()

    assert runwell.get(run_id).error["code"] == "worker_lost"


def test_a_step_that_is_handed_back_counts_no_takeover(runwell):
    runwell.publish(chain(set_()))
    runwell.start()
    claims = Hand().claim()
    with transaction() as connection:
        lease.hand_back(connection, claims)

    assert [claim.takeovers for claim in Hand().claim()] == [0]
