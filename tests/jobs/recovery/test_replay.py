import pytest

from jobs.recovery.replay import preview_replay, replay, replays_of
from jobs.refusals import Conflict
from jobs.workflows.pausing import pause, resume
from tests.support.driver import chain, loop, node, set_


def test_a_replay_says_what_it_would_send_and_sends_it_under_new_keys(runwell, remote, admin):
    document = loop(node("http", {"url": remote.url + "/bill", "json": "{{ item }}"}))
    original = runwell.run(document, [1, 2])
    runwell.publish(document)

    preview = preview_replay(admin, original)
    assert (preview.version, [(each.node, each.times) for each in preview.repeats]) == (
        2,
        [("n1", 2)],
    )
    assert "/bill" in preview.repeats[0].example

    new = runwell.get(replay(admin, original))
    runwell.work()
    assert (new.replay_of_id, new.version.number, replays_of(runwell.get(original))) == (
        original,
        2,
        [new],
    )
    assert sorted(request.json for request in remote.requests) == [1, 1, 2, 2]
    assert len({request.headers["Idempotency-Key"] for request in remote.requests}) == 4


def test_replay_says_why_it_is_refused(runwell, admin):
    finished = runwell.run(loop(set_()), [1])
    waiting = runwell.run(chain(node("wait", {"for": "1d"})))
    for run_id, words in [
        (waiting, "has not finished"),
        (runwell.children(finished)[0].id, "iteration"),
    ]:
        with pytest.raises(Conflict, match=words):
            replay(admin, run_id)
    pause(admin, "flow")
    with pytest.raises(Conflict, match="is paused"):
        replay(admin, finished)
    resume(admin, "flow")
    runwell.publish(chain(trigger=node("trigger.webhook")))
    with pytest.raises(Conflict, match="no longer has the trigger"):
        replay(admin, finished)
