import re
from html import unescape

from jobs.recovery.batches.work import continue_batches
from jobs.recovery.review import mark_reviewed
from tests.support.driver import chain, node


def test_a_cause_on_to_do_leads_to_a_batch_of_just_the_runs_previewed(ada, runwell):
    runwell.publish(chain(node("fail", {"message": "It is down"}, label="Charge")))
    long_ago = runwell.start()
    runwell.work()
    mark_reviewed(runwell.member, long_ago)
    runwell.travel(minutes=5)
    runwell.start_many([1, 2])
    runwell.work()
    address = unescape(re.search(r'href="(/batches/new[^"]+)"', ada.get("/activity").text)[1])
    page = ada.get(address)
    assert "2 runs to retry" in page.words
    assert "Charge It is down" in page.words
    runwell.start()
    runwell.work()
    seen = {"seen_until": re.search(r'name="seen_until" value="(.+?)"', page.text)[1]}
    assert "The pace must be" in ada.post(address, seen | {"per_minute": "0"}).words
    path = ada.post(address, seen | {"per_minute": "1"}).path
    continue_batches()
    assert "Retried 1 of 2 runs" in ada.post(f"{path}/stop").words
    ada.post(f"{path}/resume", {"per_minute": "5"})
    continue_batches()
    runwell.work()
    finished = ada.live(path)
    assert "Retried 2 of 2 runs" in finished.words
    assert "Failed 2" in finished.words
    assert "every 2s" not in finished.text
    assert "Retry 2 runs" in ada.get("/batches").words


def test_a_filter_that_cannot_be_read_is_marked_and_offers_no_button(ada):
    page = ada.get("/batches/new?action=cancel&since=soon")
    assert (page.status_code, "aria-invalid" in page.text) == (422, True)
    assert "seen_until" not in page.text
