from models.values import dumps
from tests.support.driver import chain, node, set_


def test_backtest_needs_no_worker_and_its_status_says_whether_anything_differs(
    command, runwell, tmp_path
):
    runwell.run(chain(set_(a=1)))
    file = tmp_path / "flow.json"
    file.write_text(dumps(chain(node("fail", {"message": "No"}))))
    differing = command("backtest", "flow", "--file", file)
    assert (differing.exit_code, differing.stdout.split("\t")[0]) == (3, "fails")
    assert command("backtest", "flow", "--file", file, "--allow", "fails").exit_code == 0
    same = command("backtest", "flow")
    assert (same.exit_code, "1 same" in same.stderr) == (0, True)
    assert command("backtest", "flow", "--since", "soon").exit_code == 1


def test_run_starts_a_test_with_its_ports(command, runwell):
    runwell.publish(chain(node("approval", {"title": "Well?"})))
    run_id = int(command("run", "flow", "--test", "--port", "n1=rejected").stdout)
    runwell.work()
    assert (runwell.get(run_id).test, runwell.steps(run_id)["n1"].port) == (True, "rejected")
    assert command("run", "flow", "--port", "n1=rejected").exit_code == 2
