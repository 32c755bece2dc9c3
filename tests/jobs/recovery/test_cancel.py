import pytest

from jobs.recovery.cancel import cancel
from jobs.refusals import Conflict
from tests.support.driver import chain, loop, node, set_
from tests.support.hand import Hand
from tests.support.remote import Reply


def test_a_queued_run_is_cancelled_once_and_never_starts(runwell, admin):
    runwell.publish(chain(set_()))
    run_id = cancel(admin, runwell.start())
    runwell.work()

    run = runwell.get(run_id)
    assert (run.status, run.cancelled_by, runwell.steps(run_id)["n1"].reason) == (
        "cancelled",
        admin.email,
        "run_cancelled",
    )
    with pytest.raises(Conflict):
        cancel(admin, run_id)


@pytest.mark.parametrize(
    ("answer", "status"), [(200, "succeeded"), (500, "skipped"), (None, "skipped")]
)
def test_a_step_in_flight_is_recorded_and_nothing_follows_it(
    runwell, remote, admin, answer, status
):
    remote.answer("/", Reply(answer or 200))
    runwell.publish(chain(node("http", {"url": remote.url + "/"}), set_()))
    run_id, worker = runwell.start(), Hand()
    claims = worker.claim()
    cancel(admin, run_id)
    if answer:  # otherwise its worker has died
        worker.finish(*claims)
    runwell.pass_time(minutes=1)

    assert runwell.statuses(run_id) == {"start": "succeeded", "n1": status}
    assert (runwell.get(run_id).status, len(remote.requests)) == ("cancelled", bool(answer))


def test_cancelling_reaches_every_descendant_and_withdraws_its_approvals(
    runwell, admin, monkeypatch
):
    monkeypatch.setattr("jobs.engine.waiting.children._CANCEL_BATCH", 2)
    runwell.publish(
        chain(node("approval", {"title": "?"}), trigger=node("trigger.called")), "child"
    )
    run_id = runwell.run(loop(node("call", {"workflow": "child"})), [0] * 5)
    assert len(runwell.pending_approvals()) == 5
    cancel(admin, run_id)
    runwell.work()

    grandchildren = [runwell.children(child.id)[0] for child in runwell.children(run_id)]
    assert ([each.status for each in grandchildren], runwell.pending_approvals()) == (
        ["cancelled"] * 5,
        [],
    )


def test_an_interrupted_call_in_a_cancelled_run_is_put_up_for_review(runwell, remote, admin):
    runwell.publish(chain(node("http", {"url": remote.url, "json": {}, "idempotent": False})))
    run_id = runwell.start()
    Hand().die_while_writing()
    cancel(admin, run_id)
    runwell.pass_time(minutes=1)

    run = runwell.get(run_id)
    assert (run.status, run.failure_to_review, remote.requests) == (
        "cancelled",
        "n1:interrupted",
        [],
    )


def test_a_childs_step_whose_worker_died_is_given_up_after_the_cancel(runwell, admin):
    runwell.publish(loop(set_()))
    run_id, worker = runwell.start([1]), Hand()
    [held] = worker.finish(*worker.claim()) or worker.claim()
    cancel(admin, run_id)
    runwell.work()
    runwell.pass_time(minutes=5)

    assert runwell.steps(held.run.id)["n1"].reason == "run_cancelled"
