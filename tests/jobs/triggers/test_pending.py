import pytest

from jobs.triggers.outbox import process_outbox
from models.event import Event, Verdict
from models.run import Run
from tests.support.driver import chain

BY_ID = {"delivery_id": "{{ trigger.body.id }}"}


@pytest.fixture
def pending(listen, client, configure):
    """The address of a webhook that was called once while automation was off."""
    hook = listen(**BY_ID)
    configure(AUTOMATION_ENABLED="false")
    answer = client.post(hook, json={"id": 1})
    assert answer.status_code == 202
    assert (answer.json["verdict"], answer.json["run_id"]) == ("pending", None)
    return hook


def test_an_input_waits_for_automation_and_then_starts_once(pending, client, configure, stored):
    assert client.post(pending, json={"id": 1}).json["verdict"] == "duplicate"
    process_outbox()
    assert stored(Run) == [] and stored(Event)[0].status == "pending"
    configure(AUTOMATION_ENABLED="true")
    process_outbox()
    process_outbox()
    [run] = stored(Run)
    assert (run.event.payload["body"], run.event.status) == ({"id": 1}, "processed")
    assert [verdict.kind for verdict in run.event.verdicts] == ["started"]
    assert client.post(pending, json={"id": 1}).json["run_id"] == run.id


def test_an_input_whose_trigger_has_gone_is_blocked_and_can_be_sent_again(
    pending, listen, client, runwell, configure, stored
):
    runwell.publish(chain())
    configure(AUTOMATION_ENABLED="true")
    process_outbox()
    assert [verdict.kind for verdict in stored(Verdict)] == ["blocked"]
    listen(**BY_ID)
    assert client.post(pending, json={"id": 1}).json["verdict"] == "started"
