from sqlalchemy.exc import OperationalError

from jobs.engine import commit
from jobs.engine.program import program_of
from jobs.nodes.catalogue import CATALOGUE
from tests.support.driver import chain, node, set_
from tests.support.remote import Reply
from tests.support.servers import eventually


def test_a_deadlock_repeats_the_commit_and_not_the_node(runwell, remote, monkeypatch):
    real_settle, deadlocks = commit.settle, [OperationalError(None, None, Exception("deadlock"))]

    def settle_then_deadlock(connection, results):
        successors = real_settle(connection, results)
        if results and deadlocks:
            raise deadlocks.pop()
        return successors

    monkeypatch.setattr(commit, "settle", settle_then_deadlock)
    run_id = runwell.run(chain(node("http", {"url": remote.url}), set_()))

    assert (runwell.get(run_id).status, len(remote.requests), deadlocks) == ("succeeded", 1, [])


def test_no_commit_waits_for_a_slow_step(runwell, remote, app):
    def answer_once_the_other_run_has_ended(request):
        with app.app_context():
            eventually(lambda: runwell.get(quick).status == "succeeded", seconds=10)
        return Reply()

    remote.answer("/", answer_once_the_other_run_has_ended)
    runwell.publish(chain(node("http", {"url": remote.url + "/"})), "slow")
    runwell.publish(chain(set_(), set_()), "quick")
    slow, quick = runwell.start(slug="slow"), runwell.start(slug="quick")
    runwell.work()

    assert runwell.get(quick).finished_at < runwell.get(slow).finished_at


def test_a_node_starts_only_after_the_commit_that_records_it(runwell, remote, app):
    def report_what_is_committed(request):
        with app.app_context():
            return Reply(json=runwell.statuses(run_id))

    remote.answer("/", report_what_is_committed)
    runwell.publish(chain(set_(), node("http", {"url": remote.url + "/"})))
    run_id = runwell.start()
    runwell.work()

    seen = runwell.steps(run_id)["n2"].data["body"]
    assert seen == {"start": "succeeded", "n1": "succeeded", "n2": "running"}


def test_a_version_that_cannot_be_compiled_stops_no_other_workflow(runwell, monkeypatch):
    runwell.publish(chain(node("fail")), "newer")
    runwell.publish(chain(set_()), "sound")
    unknown, sound = runwell.start(slug="newer"), runwell.start(slug="sound")
    program_of.cache_clear()
    monkeypatch.delitem(CATALOGUE, "fail")
    runwell.work()

    assert [runwell.get(each).status for each in (unknown, sound)] == ["running", "succeeded"]
