import io

import pytest
from pypdf import PdfReader

from jobs.engine.history import files_of
from jobs.records.templates import publish_template, save_template
from jobs.refusals import Refusal
from tests.support.estate import action

LETTER = action("document", {"template": "letter", "name": "Letter {{ record.unit }}"})


def test_a_rule_fills_the_published_text_into_a_file_of_its_run(estate):
    save_template(estate.member, "letter", "Letter", "Pay {{ record.amount | money('INR') }}")
    publish_template(estate.member, "letter")
    save_template(estate.member, "letter", "Letter", "Only a draft")
    estate.rule(LETTER)
    estate.book(unit="A/1", amount=5000)
    estate.work()
    [file] = files_of(estate.runs()[0])
    assert (file.name, file.type) == ("Letter A-1.pdf", "application/pdf")
    assert PdfReader(io.BytesIO(file.content)).pages[0].extract_text().strip() == "Pay ₹5,000.00"


def test_a_template_that_is_not_published_fails_the_step_at_once(estate):
    save_template(estate.member, "letter", "Letter", "Only a draft")
    estate.rule(LETTER)
    estate.book()
    estate.work()
    [run] = estate.runs()
    assert run.status == "failed"
    assert [step.error["code"] for step in run.steps if step.error] == ["template_not_published"]


def test_a_rule_that_names_no_template_is_not_published(estate):
    with pytest.raises(Refusal, match="There is no template 'letter'"):
        estate.rule(LETTER)
