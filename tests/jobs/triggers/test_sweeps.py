from jobs.triggers import sweeps
from jobs.triggers.schedule import fire_due_schedules
from jobs.workflows.rules import switch
from tests.support.estate import TELL, action


def occur(estate):
    estate.runwell.travel(days=1)
    fire_due_schedules()
    while sweeps.continue_sweeps():
        pass
    estate.work()


def test_a_scheduled_rule_runs_once_for_each_record_that_meets_its_condition(estate, monkeypatch):
    monkeypatch.setattr(sweeps, "_BATCH", 2)
    estate.rule(TELL, when="schedule", cron="@daily", condition="record.amount > 2")
    occur(estate)
    assert "None of the 0 records" in estate.events()[0].verdicts[0].reason

    bookings = [estate.book(amount=amount) for amount in range(6)]
    occur(estate)
    assert [(run.record_id, run.status) for run in estate.runs()] == [
        (each, "succeeded") for each in bookings[3:]
    ]
    assert {run.event.payload["origin"] for run in estate.runs()} == {"scheduler"}


def test_one_that_names_no_record_type_runs_once_and_not_while_switched_off(estate, admin):
    estate.rule(when="schedule", cron="@daily", record=None)
    switch(admin, "flow", on=False)
    occur(estate)
    switch(admin, "flow", on=True)
    occur(estate)

    assert (len(estate.events()), len(estate.runs())) == (1, 1)


def test_a_sweep_leaves_the_records_that_its_own_runs_create(estate):
    estate.rule(action("record.create", {"record": "booking"}), when="schedule", cron="@daily")
    estate.book()
    estate.runwell.travel(days=1)
    fire_due_schedules()
    for _ in range(3):
        sweeps.continue_sweeps()
        estate.runwell.work()

    assert len(estate.runs()) == 1
