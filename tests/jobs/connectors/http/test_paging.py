from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from jobs.flow.declaration import Context
from jobs.flow.expressions import Scope
from jobs.flow.failures import QuotaError, StepError
from jobs.nodes.http import node
from tests.support.remote import Reply

CURSOR = {"items": "data", "cursor": "meta.next", "parameter": "after"}


@pytest.fixture
def read(remote, configure):
    configure(OUTBOUND_ALLOWED_NETWORKS="127.0.0.1/32")

    def read(paging, *replies, **more):
        remote.answer("/list", *(it if isinstance(it, Reply) else Reply(json=it) for it in replies))
        scope = Scope({}, datetime.now(UTC), "en", ZoneInfo("UTC"))
        written = node.settings.model_validate(
            {"url": f"{remote.url}/list", "paging": paging, **more}
        )
        return node.run(written, Context(scope, "key", timedelta(seconds=20))).data

    return read


def page(items, following=None):
    return {"data": items, "meta": {"next": following}}


def test_link_headers_are_followed_through_an_empty_page(read, remote):
    data = read(
        {},
        Reply(
            json=[1, 2],
            headers={"Link": f'<?p=9>; rel="last", <{remote.url}/list?p=2,3>; rel="next"'},
        ),
        Reply(json=[], headers={"Link": "<?p=4>; title=x; REL=Next"}),
        Reply(json=[3], headers={"Link": '<?p=1>; rel="prev first"'}),
    )
    assert (data["items"], data["pages"]) == ([1, 2, 3], 3)
    assert [each.query for each in remote.requests] == [{}, {"p": "2,3"}, {"p": "4"}]


def test_a_cursor_takes_the_place_of_the_first_one(read, remote):
    data = read(
        CURSOR,
        page([1], "a/b+c"),
        {"meta": {"next": 0}},
        page([2], ""),
        query={"after": "x", "n": 5},
    )
    assert data["items"] == [1, 2]
    assert [each.query for each in remote.requests] == [
        {"n": "5", "after": it} for it in ("x", "a/b+c", "0")
    ]


def test_a_cursor_may_be_the_last_items_id_or_a_url(read, remote):
    by_id = {"items": "data", "cursor": "data.-1.id", "parameter": "after"}
    assert read(by_id, page([{"id": 1}, {"id": 2}]), page([]))["pages"] == 2
    by_url = {"items": "value", "cursor": "@odata.nextLink"}
    assert read(by_url, {"value": [1], "@odata.nextLink": "/list?s=1"}, {"value": [2]})[
        "items"
    ] == [1, 2]
    assert [each.query for each in remote.requests[1::2]] == [{"after": "2"}, {"s": "1"}]


def test_a_posted_query_carries_its_cursor_in_the_body_under_a_key_for_each_page(read, remote):
    read(CURSOR, page([1], "b"), page([2]), json={"q": 1})
    sent = [(each.json, each.headers["Idempotency-Key"]) for each in remote.requests]
    assert sent == [({"q": 1}, "key"), ({"q": 1, "after": "b"}, "key-2")]


def test_a_short_quota_keeps_the_pages_read_and_a_long_one_postpones(read):
    short, long = (Reply(429, headers={"Retry-After": each}) for each in ("0", "60"))
    assert read(CURSOR, page([1], "b"), short, page([2]))["items"] == [1, 2]
    with pytest.raises(QuotaError):
        read(CURSOR, page([1], "b"), long)


@pytest.mark.parametrize(
    ("paging", "replies", "code"),
    [
        (CURSOR, [page([1], "same")], "endless_paging"),
        (CURSOR | {"max_pages": 2}, [page([1], "a"), page([2], "b")], "too_many_pages"),
        (CURSOR, [page([1], "a"), Reply(body=b"<html>")], "bad_response"),
        (CURSOR, [page([1], "a"), Reply()], "bad_response"),
        (CURSOR, [page([1], "a"), {"error": "expired cursor"}], "no_items"),
        (CURSOR, [page([1], "a"), Reply(422, body=b"expired")], "http_422"),
        (CURSOR | {"items": "dta"}, [page([1])], "no_items"),
        ({}, [page([1])], "no_items"),
        (CURSOR | {"parameter": None}, [page([1], "abc")], "bad_next_page"),
    ],
)
def test_a_listing_is_whole_or_an_error(read, paging, replies, code):
    with pytest.raises(StepError) as caught:
        read(paging, *replies)
    assert caught.value.code == code


def test_a_next_page_on_another_host_is_not_asked_for(read, remote):
    with pytest.raises(StepError, match="was not asked for"):
        read({}, Reply(json=[1], headers={"Link": f"<http://localhost:{remote.port}/>; rel=next"}))
    assert len(remote.requests) == 1


def test_a_mistyped_cursor_is_not_taken_for_a_single_page(read):
    with pytest.raises(StepError, match=r"nothing at 'meta\.nxt', though 'meta\.next' says"):
        read(CURSOR | {"cursor": "meta.nxt"}, page([1], "b"))
    assert read(CURSOR, {"data": [1]})["items"] == [1]
