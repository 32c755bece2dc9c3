from tests.support.estate import BOOKING, TELL


def test_what_is_read_can_be_saved_again(api, estate):
    read = api.get("/record-types/booking")
    assert read["operations"][0]["precondition"] == "record.status == 'open'"
    assert api("PUT", "/record-types/booking", read) == (200, read)
    assert read in api.get("/record-types")["items"]


def test_a_wrong_definition_names_its_place(api):
    wrong = {"name": "Note", "fields": [{"name": "text", "type": "prose"}]}
    status, answer = api("PUT", "/record-types/note", wrong)
    assert (status, answer["error"]["field"]) == (422, "fields.0.type")
    assert api.get("/record-types")["items"] == []


def test_a_change_that_breaks_rules_lists_them_until_it_is_forced(api, estate):
    estate.rule(TELL, condition="record.unit == 'A'")
    without_unit = BOOKING | {"fields": BOOKING["fields"][1:]}
    status, answer = api("PUT", "/record-types/booking", without_unit)
    assert (status, answer["error"]["code"]) == (409, "breaks_rules")
    [rule] = answer["error"]["rules"]
    assert rule["workflow"] == "flow" and "unit" in rule["faults"][0]["message"]
    assert api.refusal("DELETE", "/record-types/booking")[:2] == (409, "breaks_rules")
    assert len(api("PUT", "/record-types/booking?force=true", without_unit)[1]["fields"]) == 4


def test_projects_are_paged_by_name_and_kept_while_in_use(api, estate):
    api("PUT", "/projects/acres", {"name": "Acres"})
    first = api.get("/projects?limit=1")
    assert first["items"] == [{"slug": "acres", "name": "Acres"}]
    rest = api.get(f"/projects?limit=1&cursor={first['next']}")
    assert (rest["items"][0]["slug"], rest["next"]) == ("heights", None)
    estate.book("heights")
    assert api.refusal("DELETE", "/projects/heights")[:2] == (409, "project_in_use")
