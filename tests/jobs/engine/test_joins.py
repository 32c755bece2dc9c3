"""Nothing acts behind a failure, nor behind a rejection where the join needs every branch."""

import pytest
from sqlalchemy import update

from jobs.engine.program import program_of
from jobs.engine.waiting.decisions import decide
from jobs.recovery.retry import plan_retry, retry
from jobs.workflows.publishing import FaultyWorkflow
from models.database import transaction
from models.tables import runs, versions
from tests.support.driver import node, set_
from tests.support.hand import Hand
from tests.support.remote import Reply


@pytest.fixture
def post(remote):
    return lambda path, **options: node("http", {"url": remote.url + path, "json": {}}, **options)


def flow(**nodes):
    return {"name": "Joins", "nodes": nodes}


def paths(remote):
    return [request.path for request in remote.requests]


def given_up(runwell, run_id):
    return {name for name, step in runwell.steps(run_id).items() if step.reason == "run_failed"}


def checked(post):
    return {
        "check": post("/check", next="between"),
        "between": set_() | {"next": "pay"},
        "load": set_() | {"next": "pay"},
        "pay": post("/pay", next="log"),
        "log": set_(),
    }


def test_a_join_behind_a_failure_is_given_up_until_retry(runwell, remote, post, admin):
    remote.answer("/check", Reply(404), Reply())
    start = node("trigger.manual", next=["check", "load"])
    run_id = runwell.run(flow(start=start, **checked(post)))
    assert (runwell.get(run_id).status, paths(remote)) == ("failed", ["/check"])
    assert given_up(runwell, run_id) == {"between", "pay", "log"}

    retry(admin, run_id)
    runwell.work()
    assert set(runwell.statuses(run_id).values()) == {"succeeded"}
    assert paths(remote) == ["/check", "/check", "/pay"]


def test_so_is_one_in_a_loop_and_one_behind_that_loop(runwell, remote, post, admin):
    remote.answer("/check", Reply(404), Reply())
    each = node("loop", {"items": "[1]"}, next={"each": ["check", "load"], "done": "close"})
    start = node("trigger.manual", next=["each", "close"])
    run_id = runwell.run(flow(start=start, each=each, close=post("/close"), **checked(post)))
    [iteration] = runwell.children(run_id)
    assert paths(remote) == ["/check"]
    assert given_up(runwell, iteration.id) == {"between", "pay", "log"}
    assert given_up(runwell, run_id) == {"close"}

    retry(admin, run_id)
    runwell.work()
    assert runwell.get(run_id).status == "succeeded"
    assert paths(remote) == ["/check", "/check", "/pay", "/close"]


def test_a_failure_after_retry_stops_what_lies_beyond_a_kept_step(runwell, remote, post, admin):
    remote.answer("/last", Reply(404))
    nodes = {
        "start": node("trigger.manual", next=["first", "last"]),
        "first": set_(x="{{ 1 / 0 }}") | {"on_error": "continue", "next": "kept"},
        "kept": set_() | {"next": "last"},
        "last": post("/last"),
    }
    run_id = runwell.run(flow(**nodes))
    runwell.publish(flow(**nodes | {"first": nodes["first"] | {"on_error": "stop"}}))
    retry(admin, run_id, newest=True)
    runwell.work()

    assert (runwell.statuses(run_id)["kept"], given_up(runwell, run_id)) == ("succeeded", {"last"})
    assert (runwell.get(run_id).error["node"], paths(remote)) == ("first", ["/last"])


def asking(post, **join):
    return flow(
        start=node("trigger.manual", next=["ask", "load"]),
        ask=node("approval", {"title": "Pay?", "expires": "1d"}, next={"approved": "pay"}),
        load=set_() | {"next": "pay"},
        pay=post("/pay", next="log", **join),
        log=post("/log"),
    )


def answer(runwell, approved):
    if approved is None:
        runwell.travel(days=2)
    else:
        decide(runwell.member, runwell.pending_approvals()[0].id, approved=approved)
    runwell.work()


@pytest.mark.parametrize("approved", [True, False, None])
def test_a_payment_beside_an_approval_is_refused_until_it_needs_all(
    runwell, remote, post, approved
):
    with pytest.raises(FaultyWorkflow, match="'load' would start this node"):
        runwell.publish(asking(post))
    run_id = runwell.run(asking(post, join="all"))
    answer(runwell, approved)

    assert runwell.get(run_id).status == "succeeded"
    assert paths(remote) == (["/pay", "/log"] if approved else [])


@pytest.mark.parametrize("approved", [True, False])
def test_a_retry_moves_to_join_all_only_if_the_step_would_have_run(
    runwell, remote, post, admin, approved
):
    remote.answer("/log", Reply(404))
    run_id = runwell.run(asking(post, join="any"))
    answer(runwell, approved)
    runwell.publish(asking(post, join="all"))

    assert (plan_retry(admin, run_id).misfit is None) == approved


def test_a_version_and_a_tally_stored_before_join_existed_go_on(runwell, remote, post):
    workflow = runwell.publish(asking(post, join="any"))
    run_id, worker = runwell.start(), Hand()
    worker.finish(*worker.claim())
    with transaction() as connection:
        published = update(versions).filter_by(id=workflow.published_version_id)
        connection.execute(published.values(document=asking(post)))
        connection.execute(update(runs).values(tally={"joins": {"pay": [1, True]}}))
    program_of.cache_clear()
    answer(runwell, True)

    assert (runwell.get(run_id).status, paths(remote)) == ("succeeded", ["/pay", "/log"])
