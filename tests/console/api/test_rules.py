from tests.support.estate import TELL


def test_a_records_history_says_why_each_rule_did_or_did_not_run(api, estate):
    estate.rule(TELL, slug="all")
    estate.rule(TELL, slug="large", condition="record.amount >= 5000")
    estate.rule(TELL, slug="off")
    assert api("POST", "/workflows/off/switch-off")[1]["switched_off"]
    record_id = estate.book(amount=4000)
    estate.work()
    [line] = api.get(f"/records/booking/{record_id}/history")["items"]
    assert (line["kind"], line["changes"]["amount"]) == ("created", {"old": None, "new": 4000})
    rules = {each["workflow"]: each for each in line["rules"]}
    assert rules["all"]["run_id"] == estate.runs()[0].id
    assert rules["large"]["verdict"] == "condition_false" and "4,000" in rules["large"]["reason"]
    assert (rules["off"]["verdict"], rules["off"]["reason"]) == (None, "It is switched off.")
    assert not api("POST", "/workflows/off/switch-on")[1]["switched_off"]


def test_a_copy_is_a_draft_and_does_not_listen(api, estate):
    estate.rule(TELL)
    copy = api("POST", "/workflows/flow/copy")[1]
    assert (copy["slug"], copy["rule"], copy["version"]) == ("flow-copy", True, None)
    listeners = {each["type"]: each["listeners"] for each in api.get("/event-types")["items"]}
    assert (listeners["booking created"], listeners["booking_cancelled"]) == (["flow"], [])
