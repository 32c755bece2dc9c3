import pytest

from jobs.accounts.members import add_member
from jobs.records.editing import delete_record
from jobs.refusals import Conflict, Forbidden
from jobs.triggers import outbox, processing
from jobs.triggers.event_types import list_event_types
from jobs.triggers.external import send_event
from jobs.workflows.pausing import pause, resume, start_held
from tests.support.estate import TELL


def status(estate):
    return [(event.status, event.dispatches) for event in estate.events()]


def test_an_event_moves_through_each_status_and_starts_rules_in_priority_order(estate):
    estate.rule(TELL, slug="second", priority=20, condition="record.amount >= 100")
    estate.rule(TELL, slug="first", priority=10)
    estate.rule(TELL, slug="never", priority=30, condition="record.amount >= 5000")
    estate.book(amount=4000)

    assert status(estate) == [("pending", 0)]
    handed = outbox.hand_over()
    assert status(estate) == [("dispatched", 1)]
    taken = outbox.take_up(handed)
    assert status(estate) == [("processing", 1)]
    outbox.process(taken)
    assert status(estate) == [("processed", 1)]
    assert [(run.workflow.slug, run.title) for run in estate.runs()] == [
        ("first", "BK-00001"),
        ("second", "BK-00001"),
    ]
    assert [each.kind for each in estate.events()[0].verdicts] == [
        "started",
        "started",
        "condition_false",
    ]


def test_a_stuck_event_is_handed_over_again_and_the_slow_worker_is_refused(estate, runwell):
    estate.rule(TELL)
    estate.book()
    slow = outbox.take_up(outbox.hand_over())
    assert outbox.hand_over() == []
    runwell.travel(minutes=2)
    again = outbox.hand_over()
    outbox.process(slow)
    assert estate.runs() == []

    outbox.process(outbox.take_up(again))
    outbox.process(again)
    assert (status(estate), len(estate.runs())) == ([("processed", 2)], 1)


def test_an_event_fails_after_five_dispatches_and_only_then_can_be_requeued(estate, runwell, admin):
    estate.rule(TELL)
    estate.book()
    [event] = estate.events()
    with pytest.raises(Conflict, match="Only failed events"):
        outbox.requeue(admin, event.id)
    for _ in range(6):
        outbox.hand_over()
        runwell.travel(minutes=2)
    assert (status(estate), event.error) == ([("failed", 5)], "not processed after 5 dispatches")

    with pytest.raises(Forbidden):
        outbox.requeue(add_member("max@example.com", "member"), event.id)
    outbox.requeue(admin, event.id)
    assert status(estate) == [("pending", 0)]
    estate.work()
    assert [run.status for run in estate.runs()] == ["succeeded"]


def test_an_error_fails_its_own_event_and_no_other(estate, monkeypatch):
    estate.rule(TELL)
    bad = [estate.book() for _ in range(3)][1]
    real = processing._delivery

    def break_on_one(connection, event, listener):
        assert event.record_id != bad, "no good"
        return real(connection, event, listener)

    monkeypatch.setattr(processing, "_delivery", break_on_one)
    estate.work()
    assert [event.status for event in estate.events()] == ["processed", "failed", "processed"]
    assert ("no good" in estate.events()[1].error, len(estate.runs())) == (True, 2)


def test_with_automation_off_events_wait_and_nothing_is_lost(estate, configure):
    estate.rule(TELL)
    configure(AUTOMATION_ENABLED="false")
    estate.book()
    outbox.process_outbox()
    assert status(estate) == [("pending", 0)]

    configure(AUTOMATION_ENABLED="true")
    estate.work()
    assert [run.status for run in estate.runs()] == ["succeeded"]


def test_a_paused_rule_holds_the_event_and_only_it_starts_later(estate, admin):
    for slug in ("paused", "running"):
        estate.rule(TELL, slug=slug)
    pause(admin, "paused")
    estate.book()
    estate.work()
    resume(admin, "paused")
    start_held(admin, "paused")
    estate.work()

    assert [(run.workflow.slug, run.status) for run in estate.runs()] == [
        ("running", "succeeded"),
        ("paused", "succeeded"),
    ]


def test_emits_chain_two_deep_and_the_third_is_blocked(estate, admin):
    estate.rule(emits="again")
    estate.rule(TELL, slug="echo", when="event", event="again", emits="again")
    estate.book()
    estate.work()

    runs = estate.runs()
    assert [(run.depth, run.status) for run in runs] == [
        (0, "succeeded"),
        (1, "succeeded"),
        (2, "succeeded"),
        (3, "blocked"),
    ]
    assert (
        runs[-1].error["message"]
        == 'Blocked: again from rule "Echo" would run at trace depth 3 (maximum 2)'
    )
    assert [event.origin for event in estate.events()] == [
        "api",
        "workflow",
        "workflow",
        "workflow",
    ]
    [again] = [each for each in list_event_types(admin) if each.name == "again"]
    assert (sorted(again.raised_by), [each.slug for each in again.listeners]) == (
        ["“Echo”", "“Flow”"],
        ["echo"],
    )


def test_another_systems_event_counts_once_and_is_kept_even_if_unheard(estate, admin):
    estate.rule(
        when="event", event="invoice.paid", record=None, condition="trigger.details.total > 5"
    )
    first, second = (send_event(admin, "invoice.paid", "evt_1", {"total": 9}) for _ in range(2))
    send_event(admin, "invoice.piad")
    estate.work()

    assert (second.event_id, first.duplicate, second.duplicate) == (first.event_id, False, True)
    assert [len(event.verdicts) for event in estate.events()] == [1, 0]
    assert [run.status for run in estate.runs()] == ["succeeded"]


def test_a_held_event_starts_no_rule_that_now_listens_to_something_else(estate, admin):
    estate.rule(TELL)
    pause(admin, "flow")
    estate.book()
    estate.work()
    estate.rule(TELL, when="event", event="payment_bounced")
    resume(admin, "flow")
    start_held(admin, "flow")
    estate.work()

    assert (estate.runs(), estate.events()[0].verdicts[0].kind) == ([], "blocked")


def test_what_a_rule_about_a_deletion_emits_carries_the_record(estate, admin):
    estate.rule(when="deleted", emits="freed")
    estate.rule(slug="heard", when="event", event="freed", condition="record.unit == 'B'")
    delete_record(admin, "booking", estate.book(unit="B"))
    estate.work()

    assert [run.workflow.slug for run in estate.runs()] == ["flow", "heard"]
