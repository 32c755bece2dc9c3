from tests.support.driver import chain, node, set_
from tests.support.writes import side_by_side, unanswered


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
    again = command("replay", run_id, "--yes")
    assert "replayed already" in again.stderr
    assert runwell.get(int(again.stdout)).replay_of_id == run_id
    runwell.work()
    assert len(remote.requests) == 3


def test_cancel_ends_an_unfinished_run(command, runwell):
    run_id = runwell.run(chain(node("wait", {"for": "1d"})))
    assert [command("cancel", run_id).exit_code for _ in range(2)] == [0, 1]
    assert runwell.get(run_id).status == "cancelled"


def test_arrived_takes_data_and_retry_must_be_told_to_send_several_again(command, runwell, remote):
    writes = {name: unanswered(remote, f"/{name}") for name in "abc"}
    run_id = runwell.run(side_by_side(**writes))
    assert "JSON object" in command("arrived", run_id, "--data", "[]").stderr
    said = command("arrived", run_id, "--step", "a", "--data", '{"status": 201}')
    assert (said.stdout, "2 more writes" in said.stderr) == (f"{run_id}\n", True)
    assert "would send it again" in command("retry", run_id).stderr
    assert command("retry", run_id, "--send-again").exit_code == 0
    runwell.work()
    assert runwell.steps(run_id)["a"].data["status"] == 201
    assert sorted(each.path for each in remote.requests) == ["/a", "/b", "/b", "/c", "/c"]


def test_retry_after_a_replay_has_to_be_meant(command, runwell):
    run_id = runwell.run(chain(node("fail")))
    command("replay", run_id, "--yes")
    refusal = command("retry", run_id).stderr
    assert "replayed already" in refusal
    assert "--even-if-replayed" in refusal
    assert command("retry", run_id, "--even-if-replayed").exit_code == 0
