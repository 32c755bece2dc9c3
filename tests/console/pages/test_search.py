import re
from html import unescape

from jobs.records.editing import create_record
from jobs.workflows.search import search
from tests.support.driver import chain
from tests.support.post import email


def test_every_result_opens_and_markup_stays_text(ada, runwell, estate, post):
    post.connect()
    for number in range(6):
        runwell.publish(chain(name="<b>Alder", title="<b>Alder"), f"flow-{number}")
        runwell.start(slug=f"flow-{number}")
        post.push(email("<b>Alder"))
        create_record(runwell.member, "contact", {"name": "<b>Alder"})
    listed = ada.get("/search?q=alder").text
    addresses = [unescape(each) for each in re.findall(r'role="option".*?href="(.+?)"', listed)]
    assert "<b>" not in listed
    assert len(addresses) == 4 * (5 + 1)
    assert {ada.get(address).status_code for address in addresses} == {200}


def test_a_tab_is_found_by_its_name(ada):
    assert 'href="/alerts"' in ada.get("/search?q=alert").text
    assert 'href="/alerts"' not in ada.get("/search?q=").text


def test_every_kind_is_found_in_any_script_and_none_by_punctuation(runwell, estate, post):
    post.connect()
    name = "Новые ЗАКАЗЫ [Été] 請求書を送付"
    runwell.publish(chain(name=name, title=name))
    runwell.start()
    post.push(email(name))
    create_record(runwell.member, "contact", {"name": name})

    def counts(typed):
        found = search(runwell.member, typed)
        return list(map(len, (found.workflows, found.runs, found.records.records, found.emails)))

    for typed in ("новые Заказы", "заказы [éTÉ]", "送付"):
        assert counts(typed) == [1, 1, 1, 1], typed
    for typed in ("%", "\\", "。", "ы.", "я^\\"):
        assert counts(typed) == [0, 0, 0, 0], typed
