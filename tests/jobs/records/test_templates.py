import io

import pytest
from pypdf import PdfReader

from jobs.accounts.members import add_member
from jobs.records.templates import (
    delete_template,
    get_template,
    list_templates,
    preview_pdf,
    publish_template,
    save_template,
    template_faults,
)
from jobs.refusals import Forbidden, Invalid, NotFound


def previewed(member, text, record_id=None):
    save_template(member, "letter", "Letter", text)
    [page] = PdfReader(io.BytesIO(preview_pdf(member, "letter", record_id))).pages
    return " ".join(page.extract_text().split())


def test_a_faulty_draft_is_saved_and_leaves_the_published_text_alone(admin):
    save_template(admin, "letter", "Letter", "Hello")
    publish_template(admin, "letter")
    publish_template(admin, "letter")
    save_template(admin, "letter", "Letter", "{{ broken")
    with pytest.raises(Invalid, match="Syntax error"):
        publish_template(admin, "letter")
    template = get_template(admin, "letter")
    assert (template.draft, template.published, template.version) == ("{{ broken", "Hello", 1)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (" ", "empty"),
        ("{% if record.a %}\r\nx\r\n{% endif %}\r\n{{ 1 + }}", "line 4"),
        ("{{ recrod.unit }}", "'record'"),
        ("{% include 'other' %}", "not available"),
        ("M\ufffdller", "replacement character"),
    ],
)
def test_a_fault_is_named(text, fault):
    [found] = template_faults(text)
    assert fault in found


def test_a_preview_is_filled_from_a_record_and_names_what_only_a_run_knows(estate):
    text = "{{ record.unit }} {% for r in data.find.records %}{{ r.due | date }}{% endfor %}"
    assert previewed(estate.member, text, estate.book(unit="A-1")) == "A-1 [r.due]"
    assert previewed(estate.member, text) == "[record.unit] [r.due]"
    with pytest.raises(Invalid, match="unti"):
        previewed(estate.member, "{{ record.unti }}", estate.book())


def test_a_member_reads_templates_and_changes_none(admin):
    viewer = add_member("vi@example.com", "member")
    save_template(admin, "letter", "Letter", "Hello")
    assert [each.slug for each in list_templates(viewer)] == ["letter"]
    for change in (publish_template, delete_template, lambda *a: save_template(*a, "L", "x")):
        with pytest.raises(Forbidden):
            change(viewer, "letter")
    delete_template(admin, "letter")
    with pytest.raises(NotFound):
        get_template(admin, "letter")
