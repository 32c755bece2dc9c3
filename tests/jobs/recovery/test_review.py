from jobs.accounts.members import add_member
from jobs.recovery import review
from jobs.recovery.replay import replay
from jobs.recovery.retry import retry
from tests.support.driver import chain, loop, node, set_


def groups(member):
    return [(group.cause, group.count) for group in review.failure_groups(member)]


def test_failures_are_grouped_by_cause_and_a_loop_does_not_repeat_its_iterations(runwell, admin):
    runwell.run(loop(set_(x="{{ 1 / item.n }}")), [{"n": 0}, {"n": 0}, {}, {"n": 1}])

    assert sorted(groups(admin)) == [("n1:expression_error", 2), ("n1:missing_value", 1)]
    assert groups(add_member("eve@example.com", "admin", "other")) == []


def test_a_failure_leaves_the_list_when_someone_deals_with_it(runwell, admin):
    runwell.publish(chain(node("fail")))
    retried, replayed, marked, seen, unseen = runwell.start_many([{}] * 5)
    runwell.work()
    retry(admin, retried)
    replay(admin, replayed)
    review.mark_reviewed(admin, marked)
    workflow_id = runwell.get(seen).workflow_id
    review.mark_group_reviewed(admin, workflow_id, "n1:failed", up_to_id=seen)

    assert [run.id for run in review.failures_in_group(admin, workflow_id, "n1:failed").items] == [
        unseen
    ]
    runwell.work()
    assert review.count_failures(admin) == 3


def test_the_banner_counts_the_last_day_until_each_member_acknowledges_it(runwell, admin):
    colleague = add_member("max@example.com", "member")
    runwell.run(chain(node("fail")))
    review.acknowledge_failures(admin)
    assert [review.count_unacknowledged_failures(each) for each in (admin, colleague)] == [0, 1]

    runwell.travel(hours=25)
    runwell.run(chain(node("fail")))
    assert [review.count_unacknowledged_failures(each) for each in (admin, colleague)] == [1, 1]
