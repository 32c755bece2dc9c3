from jobs.triggers.history import list_events
from jobs.workflows import removal
from tests.support.driver import chain, set_


def test_a_workflow_goes_with_all_of_its_history_and_no_one_elses(runwell, admin, monkeypatch):
    monkeypatch.setattr(removal, "BATCH", 2)
    runwell.publish(chain(set_(a=1)), "doomed")
    runwell.publish(chain(set_(a=1)))
    runwell.start_many([{}] * 5, "doomed")
    kept = runwell.start()
    removal.delete_workflow(admin, "doomed")
    runwell.work()
    assert runwell.get(kept).status == "succeeded"
    assert [event.id for event in list_events(admin).items] == [runwell.get(kept).event_id]
