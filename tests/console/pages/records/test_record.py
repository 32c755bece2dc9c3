import re

from jobs.records.editing import create_record
from tests.support.estate import TELL, action


def test_history_says_who_changed_what_and_why_a_rule_did_not_run(estate, ada):
    estate.rule(action("record.update", {"fields": {"unit": "By a rule"}}))
    estate.rule(TELL, slug="large", condition="trigger.record.amount >= 5000")
    record_id = estate.book(unit="A-1", amount=4000)
    estate.work()
    shown = ada.get(f"/records/booking/{record_id}")
    assert f"Updated by run {estate.runs()[0].id} , acting as ada@example.com" in shown.words
    assert "Unit A-1 → became By a rule" in shown.words
    assert "Runs Flow Succeeded" in shown.words
    by_the_run, created = (ada.get(path) for path in re.findall(r'"(/\S+/why)"', shown.text))
    assert "Large Condition not met" in created.words
    assert "4,000 is below 5,000" in created.words
    assert "Did not run" in by_the_run.words


def test_a_record_that_is_linked_to_shows_from_where_and_cannot_be_deleted(estate, ada):
    lea = create_record(estate.member, "contact", {"name": "Léa"})
    record_id = estate.book(unit="A-1", contact=lea)
    refused = ada.post(f"/records/contact/{lea}/delete")
    assert "BK-00001 · A-1" in refused.words
    assert "BK-00001 links to it" in refused.words
    estate.change(record_id, contact=None)
    assert "CON-00001 is deleted" in ada.post(f"/records/contact/{lea}/delete").words
    assert "Contact A deleted record →" in ada.get(f"/records/booking/{record_id}").words


def test_a_role_that_knows_only_records_is_offered_only_what_it_can_do(estate, holder):
    estate.rule(TELL)
    estate.rule(TELL, slug="button", when="manual")
    record_id = estate.book(unit="A-1")
    estate.work()
    shown = holder("records.view", "records.edit").get(f"/records/booking/{record_id}")
    assert "Edit" in shown.words
    assert not re.search("Workflows|Runs|Why did|Delete|Operations", shown.words)
