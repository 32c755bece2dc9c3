from tests.support.driver import chain, node, set_


def test_retry_can_move_to_the_newest_version(command, runwell):
    run_id = runwell.run(chain(node("fail")))
    runwell.publish(chain(set_(a=1)))
    assert command("retry", run_id, "--newest").stdout == f"{run_id}\n"
    runwell.work()
    assert runwell.get(run_id).status == "succeeded"
    again = command("retry", run_id)
    assert again.exit_code == 1 and "Only failed runs" in again.stderr


def test_replay_shows_what_it_would_repeat_and_asks(command, runwell, remote):
    run_id = runwell.run(chain(node("http", {"url": remote.url + "/bill", "json": 1})))
    for answer in ("n\n", ""):
        declined = command("replay", run_id, typed=answer)
        assert declined.exit_code == 1 and "n1, once: POST" in declined.stderr
    assert command("replay", run_id, typed="y\n").exit_code == 0
    assert runwell.get(int(command("replay", run_id, "--yes").stdout)).replay_of_id == run_id
    runwell.work()
    assert len(remote.requests) == 3


def test_cancel_ends_an_unfinished_run(command, runwell):
    run_id = runwell.run(chain(node("wait", {"for": "1d"})))
    assert [command("cancel", run_id).exit_code for _ in range(2)] == [0, 1]
    assert runwell.get(run_id).status == "cancelled"
