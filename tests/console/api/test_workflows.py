from decimal import Decimal

import pytest

from jobs.workflows.drafts import save_draft
from models.settings import MAX_BODY_BYTES
from tests.support.driver import chain, node, set_

TYPED = """\
name: Greet  # a comment
nodes:
  hook: {type: trigger.webhook, next: greet}
  greet:
    type: set
    with: {values: {text: Héllo}}
"""
ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def test_yaml_is_kept_as_it_was_typed(api):
    status, saved = api("PUT", "/workflows/greet", "\ufeff" + TYPED.replace("\n", "\r\n"))
    assert (status, saved["faults"], saved["version"], saved["source"]) == (200, [], None, TYPED)
    assert saved["document"]["nodes"]["greet"]["with"] == {"values": {"text": "Héllo"}}
    assert api.get("/workflows/greet") == saved


def test_json_becomes_yaml_and_keeps_its_digits(api):
    document = chain(set_(id=9007199254740993, total=Decimal("0.10"), answer="no"))
    _, saved = api("PUT", "/workflows/flow", document)
    assert saved["document"] == document
    assert saved["source"].startswith("name: Chain\n") and "total: 0.10\n" in saved["source"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        pytest.param('{"name": "Cut', 400, "malformed", id="malformed JSON"),
        pytest.param("name: x\n  nodes: y", 400, "Line 2", id="malformed YAML"),
        pytest.param("[1, 2]", 400, "is a map", id="a list"),
        pytest.param("", 400, "is a map", id="nothing"),
        pytest.param("name: Café".encode("cp1252"), 400, "UTF-8", id="not UTF-8"),
        pytest.param("name: a\0b", 400, "U+0000", id="NUL"),
        pytest.param('{"a":' * 101 + "1" + "}" * 101, 400, "100", id="deep JSON"),
        pytest.param("a: " + "[" * 5000 + "]" * 5000, 400, "100", id="deep YAML"),
        pytest.param(ALIAS_BOMB, 413, "lias", id="alias bomb"),
        pytest.param(chain(*[set_(a=1)] * 1000), 422, "1,001 nodes", id="too many nodes"),
        pytest.param("#" * 1_000_001, 413, "1,000,000", id="too long"),
        pytest.param(b"#" * (MAX_BODY_BYTES + 1), 413, "25 MB", id="too large"),
    ],
)
def test_what_is_no_document_is_refused_and_saves_nothing(api, body, status, cause):
    api("PUT", "/workflows/greet", TYPED)
    for slug in ("greet", "new"):
        refused, _, message = api.refusal("PUT", f"/workflows/{slug}", body)
        assert refused == status and cause in message
    assert api.get("/workflows/greet")["source"] == TYPED
    assert api("GET", "/workflows/new")[0] == 404


def test_a_faulty_draft_is_saved_but_not_published(api):
    status, saved = api("PUT", "/workflows/greet", TYPED.replace("type: set", "type: sett"))
    [fault] = saved["faults"]
    assert status == 200
    assert fault | {"message": ""} == {
        "node": "greet",
        "setting": "type",
        "line": 5,
        "code": "unknown_type",
        "message": "",
    }
    status, answer = api("POST", "/workflows/greet/publish")
    assert (status, answer["error"]["faults"]) == (422, [fault])
    assert "greet.type: " in answer["error"]["message"] and "'set'" in fault["message"]
    assert api.get("/workflows/greet/versions")["items"] == []


def test_the_message_names_every_faulty_node_however_many(api):
    api("PUT", "/workflows/flow", chain(*[node("nonsense")] * 30))
    _, _, message = api.refusal("POST", "/workflows/flow/publish")
    assert all(f"n{number}" in message for number in range(1, 31))


def test_publishing_again_keeps_the_address_and_the_earlier_version(api, client):
    api("PUT", "/workflows/greet", TYPED)
    _, first = api("POST", "/workflows/greet/publish")
    assert api("PUT", "/workflows/greet", TYPED.replace("Héllo", "Bye"))[1]["unpublished_changes"]
    _, second = api("POST", "/workflows/greet/publish")
    assert (first["version"], second["version"]) == (1, 2)
    assert first["webhooks"] == second["webhooks"] == api.get("/workflows/greet")["webhooks"]
    assert client.post(first["webhooks"]["hook"]).json["verdict"] == "started"
    assert [each["version"] for each in api.get("/workflows/greet/versions")["items"]] == [2, 1]
    assert api.get("/workflows/greet/versions/1")["source"] == TYPED


def test_a_stale_revision_neither_saves_nor_publishes(api):
    api("PUT", "/workflows/greet?revision=0", TYPED)
    api("PUT", "/workflows/greet?revision=1", TYPED + "# theirs\n")
    assert api.refusal("PUT", "/workflows/greet?revision=1", TYPED)[:2] == (409, "stale_draft")
    assert api("POST", "/workflows/greet/publish", {"revision": 1})[0] == 409


def test_workflows_are_listed_searched_and_deleted(api):
    for slug in ("one", "two"):
        api("PUT", f"/workflows/{slug}", TYPED)
    assert [each["slug"] for each in api.get("/workflows")["items"]] == ["two", "one"]
    assert [each["slug"] for each in api.get("/workflows?search=ON")["items"]] == ["one"]
    assert api("DELETE", "/workflows/one") == (204, b"")
    assert [each["slug"] for each in api.get("/workflows")["items"]] == ["two"]


def test_a_schedule_is_shown_in_words_with_its_next_five_times(api, runwell):
    daily = {"type": "trigger.schedule", "with": {"cron": "0 9 * * *", "timezone": "Asia/Tokyo"}}
    runwell.publish({"name": "Daily", "nodes": {"morning": daily}})
    [schedule] = api.get("/workflows/flow")["schedules"]
    assert "09:00" in schedule["in_words"] and "Asia/Tokyo" in schedule["in_words"]
    assert [time[10:] for time in schedule["next"]] == ["T00:00:00.000000+00:00"] * 5


def test_a_save_without_a_revision_spares_unpublished_edits_from_the_console(api, admin):
    first, second, edited = (f"name: {name}\nnodes: {{}}\n" for name in ("A", "B", "Edited"))
    assert [api("PUT", "/workflows/flow", text)[0] for text in (first, second)] == [200, 200]
    save_draft(admin, "flow", edited)
    status, code, message = api.refusal("PUT", "/workflows/flow", first)
    assert (status, code, "?revision=3" in message) == (409, "edited_draft", True)
    assert api("PUT", "/workflows/flow?revision=3", first)[1]["name"] == "A"
