from jobs.recovery.batches.work import continue_batches
from tests.support.driver import chain, node


def test_a_batch_shows_its_preview_asks_and_reports(command, runwell):
    runwell.run(chain(node("fail", {"message": "It is down"})))
    start = "batch", "start", "retry", "--workflow", "flow", "--status", "failed"
    assert command(*start, "--preview").stdout.splitlines() == [
        "Runs to retry: 1",
        "  flow: n1 runs again (1), such as: It is down",
    ]
    assert command(*start, typed="n\n").exit_code == 1
    assert not command("batch", "list").stdout
    batch_id = command(*start, "--yes").stdout.strip()
    assert "is stopped: 0 done" in command("batch", "stop", batch_id).stdout
    assert command("batch", "show", batch_id, "--wait").exit_code == 1
    command("batch", "resume", batch_id)
    continue_batches()
    assert "1 now queued" in command("batch", "show", batch_id, "--wait").stdout
    assert command("batch", "list").stdout.startswith(f"{batch_id}\tretry\tfinished\t1\t0\t0")
