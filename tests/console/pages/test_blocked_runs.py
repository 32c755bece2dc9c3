from jobs.recovery.replay import replay
from jobs.recovery.review import count_failures
from tests.support.driver import chain, set_


def test_a_run_whose_key_cannot_be_worked_out_is_in_to_do_until_replayed(runwell, admin, ada):
    run_id = runwell.run(chain(set_(a=1), concurrency={"key": "{{ trigger.input.customer }}"}))
    assert "concurrency key could not be worked out" in ada.get("/activity").words
    runwell.publish(chain(set_(a=1)))
    replay(admin, run_id)
    assert count_failures(admin) == 0
