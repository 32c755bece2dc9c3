from decimal import Decimal


def test_a_record_is_created_read_changed_and_deleted(api, estate):
    contact = api("POST", "/records/contact", {"fields": {"name": "Zoë"}})[1]
    fields = {"amount": Decimal("12345678901234567.10"), "contact": contact["number"]}
    status, made = api("POST", "/records/booking", {"fields": fields, "project": "The Heights"})
    assert (status, made["number"], made["project"]) == (201, "BK-00001", "heights")
    stored = {"unit": None, "status": "open", "contact": contact["id"], "due": None}
    assert made["fields"] == fields | stored
    path = f"/records/booking/{made['id']}"
    assert api.get(path) == made
    changed = api("PATCH", path, {"fields": {"unit": "A-1"}})[1]
    assert changed["fields"] == made["fields"] | {"unit": "A-1"}
    assert (changed["revision"], changed["project"]) == (2, "heights")
    assert api("PATCH", path, {"project": None})[1]["project"] is None
    assert api.refusal("DELETE", f"/records/contact/{contact['id']}")[:2] == (409, "record_in_use")
    assert api("GET", f"/records/contact/{made['id']}")[0] == 404
    assert (api("DELETE", path)[0], api("GET", path)[0]) == (204, 404)


def test_a_wrong_value_names_its_field_and_saves_nothing(api, estate):
    for field, value in {"amount": "lots", "status": "?", "contact": 99, "colour": "red"}.items():
        status, answer = api("POST", "/records/booking", {"fields": {"unit": "A", field: value}})
        assert (status, answer["error"]["field"]) == (422, field)
    assert api.get("/records/booking")["items"] == []


def test_an_edit_of_an_old_revision_overwrites_nobody(api, estate):
    path = f"/records/booking/{estate.book(unit='A', amount=1)}"
    api("PATCH", path, {"fields": {"amount": 2}})
    status, answer = api("PATCH", path, {"fields": {"amount": 3}, "revision": 1})
    assert (status, answer["error"]["field"]) == (409, "amount")
    merged = api("PATCH", path, {"fields": {"unit": "B", "amount": 1}, "revision": 1})[1]
    assert (merged["fields"]["unit"], merged["fields"]["amount"]) == ("B", 2)


def test_a_list_is_searched_filtered_sorted_and_paged(api, estate):
    estate.book(unit="a:1", amount=30)
    estate.book("heights", unit="b", amount=5)
    estate.book(unit="c", amount=200)
    estate.book(unit="d")

    def units(query):
        return [each["fields"]["unit"] for each in api.get(f"/records/booking?{query}")["items"]]

    assert units("search=BK-00003") == ["c"]
    assert units("project=heights") == ["b"]
    assert units("filter=unit:eq:a:1") == units("filter=amount:gt:5&filter=amount:lt:99") == ["a:1"]
    assert units("filter=amount:eq:") == ["d"]
    assert units("sort=-amount&limit=2") == ["c", "a:1"]
    cursor = api.get("/records/booking?sort=-amount&limit=2")["next"]
    assert units(f"sort=-amount&cursor={cursor}") == ["b", "d"]
    many = "&".join(["filter=unit:eq:b"] * 70)
    for wrong in ("filter=unit", "filter=unit:is:b", "filter=x:eq:1", "sort=x", "project=x", many):
        assert api("GET", f"/records/booking?{wrong}")[0] == 422, wrong
    for odd in ("%00", "%ED%A0%80", "9" * 5000):
        for start in ("search=", "sort=", "project=", "filter=unit:eq:", "filter=contact:eq:"):
            assert api("GET", f"/records/booking?{start}{odd}")[0] in (200, 422)


def test_an_operation_is_performed_only_while_its_precondition_holds(api, estate):
    path = f"/records/booking/{estate.book(amount=900)}/operations"
    fields = api("POST", f"{path}/cancel", {"input": {"fee": 50}})[1]["fields"]
    assert (fields["status"], fields["amount"]) == ("cancelled", 50)
    assert api.refusal("POST", f"{path}/cancel")[:2] == (409, "precondition_failed")
    assert api.refusal("POST", f"{path}/sell")[:2] == (404, "unknown_operation")


def test_a_choice_with_no_options_takes_any_text(api):
    deal = {"name": "Deal", "fields": [{"name": "stage", "type": "choice"}]}
    assert api("PUT", "/record-types/deal", deal)[0] in (200, 201)
    made = api("POST", "/records/deal", {"fields": {"stage": "Won"}})[1]
    assert made["fields"] == {"stage": "Won"}
