from tests.support.estate import action
from tests.support.pdfs import picture


def test_a_faulty_draft_is_saved_but_not_published(api):
    saved = api("PUT", "/templates/letter", {"name": "Letter", "text": "{{ recrd }}"})[1]
    assert "Did you mean 'record'?" in saved["faults"][0]
    assert api.refusal("POST", "/templates/letter/publish")[:2] == (422, "bad_template")
    assert [each["version"] for each in api.get("/templates")["items"]] == [None]


def test_a_button_on_a_record_fills_a_template_into_a_file_of_the_run(api, estate):
    api("PUT", "/templates/letter", {"name": "Letter", "text": "# {{ record.number }}"})
    assert api("POST", "/templates/letter/publish")[1]["version"] == 1
    estate.rule(action("document", {"template": "letter"}), when="manual")
    record_id, other_id = estate.book(), estate.book()
    assert api.get(f"/templates/letter/preview?record={record_id}").startswith(b"%PDF")
    run_id = api("POST", "/workflows/flow/runs", {"record": record_id})[1]["id"]
    estate.work()
    run = api.get(f"/runs/{run_id}")
    assert (run["record"], run["actor"], run["depth"]) == (record_id, "ada@example.com", 0)
    [file] = run["files"]
    assert file["name"] == "Letter.pdf"
    assert api.get(f"/runs/{run_id}/files/{file['id']}").startswith(b"%PDF")
    assert [len(api.get(f"/runs?record={id}")["items"]) for id in (record_id, other_id)] == [1, 0]


def test_a_message_may_hold_characters_that_a_document_cannot(api):
    def faults(text):
        return api("PUT", "/templates/hello", {"name": "Hello", "text": text})[1]["faults"]

    assert faults("नमस्ते \uf8ff")
    assert "'nobody' is not in scope" in faults("Subject: {{ nobody }}\n\nHello")[0]
    assert faults("Subject: नमस्ते\n\n\uf8ff {{ record.name }}") == []
    assert api("POST", "/templates/hello/publish")[0] == 200


def test_a_logo_is_part_of_the_draft(api):
    api("PUT", "/templates/letter", {"name": "Letter", "text": "Hello"})
    read = api("POST", "/templates/letter/publish")[1]
    assert api.refusal("PUT", "/templates/letter/logo", b"GIF89a")[:2] == (422, "invalid_input")
    saved = api("PUT", "/templates/letter/logo", picture(format="JPEG"))[1]
    assert (saved["has_logo"], saved["unpublished_changes"]) == (True, True)
    assert api.get("/templates/letter/logo").startswith(b"\x89PNG")
    stale = {"revision": read["revision"]}
    assert api.refusal("POST", "/templates/letter/publish", stale)[:2] == (409, "stale_draft")
    assert api("DELETE", "/templates/letter/logo")[0] == 204
    assert api.get("/templates/letter")["unpublished_changes"] is False
    assert api("GET", "/templates/letter/logo")[0] == 404
