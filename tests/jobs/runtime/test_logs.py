import json

from tests.support.driver import chain, node


def test_a_json_log_names_the_run_and_the_step_but_quotes_no_data(runwell, spawn):
    runwell.publish(chain(node("fail", {"message": "{{ trigger.input }}"})))
    run_id = runwell.start("Salaries")
    output = spawn("worker", LOG_FORMAT="json").wait_for_output('"run"')
    [line] = [each for each in map(json.loads, output.splitlines()) if "run" in each]
    about = {"run": run_id, "step": "n1", "workflow": "flow", "code": "failed", "level": "warning"}
    assert about.items() <= line.items()
    assert "Salaries" not in output
