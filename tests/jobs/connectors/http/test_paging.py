from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from jobs.connectors.attempt import reporting_to
from jobs.flow.declaration import Context
from jobs.flow.expressions import Scope
from jobs.flow.failures import QuotaError, StepError
from jobs.nodes.http import node
from tests.support.calls import Listener
from tests.support.remote import Reply

CURSOR = {"items": "data", "cursor": "meta.next", "parameter": "after"}


@pytest.fixture
def read(remote, configure):
    configure(OUTBOUND_ALLOWED_NETWORKS="127.0.0.1/32")

    def read(paging, *replies, **more):
        answers = (Reply(json=it) if isinstance(it, list | dict) else it for it in replies)
        remote.answer("/list", *answers)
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


def test_a_listing_that_starts_part_way_is_not_held_to_the_total(read):
    totals = {"total": 40, "total_pages": 20}
    pages = page([1], "y") | totals, page([2]) | totals
    assert read(CURSOR, *pages, query={"after": "x"})["items"] == [1, 2]
    last = Reply(json=[1], headers={"Link": '<?p=2>; rel="prev"', "X-Total-Count": "40"})
    assert read({}, last, query={"p": 3})["items"] == [1]
    with pytest.raises(StepError, match="says that more follow"):
        read(CURSOR, *pages, query={"after": 0})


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


ROWS = list(range(25))
DATA = {"items": "data"}


def with_headers(body, **headers):
    return Reply(json=body, headers={k.replace("_", "-"): v for k, v in headers.items()})


def code_of(read, *arguments, **more):
    with pytest.raises(StepError) as caught:
        read(*arguments, **more)
    return caught.value.code


@pytest.mark.parametrize(
    "link",
    [
        "<?p=2>; rel='next'",
        '<?p=2>;rel="prefetch next"',
        '<?p=0>; title="a, <b>; rel=next"; rel=prev, <?p=2>; rel=next',
        '<?p=0>; rel=prev; rel=next, <?p=2> ; rel = "next"',
        '<?p=0>; rel=next; anchor="#other", <?p=2>; rel=next, <?p=0>; rel=last',
    ],
)
def test_a_link_header_is_read_however_it_is_written(read, remote, link):
    nowhere = '<?p=3>; rel="next"; results="false"'
    assert read({}, with_headers([1], Link=link), with_headers([2], Link=nowhere))["pages"] == 2
    assert remote.requests[1].query == {"p": "2"}


@pytest.mark.parametrize(
    "said",
    [
        {"page": 1, "total_pages": 25},
        {"startAt": 0, "total": 2500},
        {"meta": {"current_page": 1, "last_page": 2}},
        {"page": {"totalElements": 3}},
        {"result_info": {"total_count": "3"}},
        {"total": {"value": 3}},
        {"total_data": 3},
        {"count": 3},
        {"@odata.count": 3},
        {"nbHits": 3},
        {"has_more": True},
        {"info": {"more_records": True}},
        {"additional_data": {"pagination": {"more_items_in_collection": True}}},
        {"isLast": False},
        {"done": False},
        {"IsTruncated": True},
        {"@odata.nextLink": "/2"},
        {"_links": {"next": {"href": "/2"}}},
        {"links": [{"rel": "next", "href": "/2"}]},
        {"offset": "itr/rec"},
        {"LastEvaluatedKey": {"id": "2"}},
        {"headers": {"X-Total-Count": "3"}},
        {"headers": {"X-WP-TotalPages": "2"}},
        {"headers": {"X-Next-Page": "2"}},
        {"headers": {"Content-Range": "0-1/3"}},
    ],
    ids=str,
)
def test_any_sign_of_more_items_than_were_read_fails(read, said):
    reply = Reply(json={"data": [1, 2], **said}, headers=said.get("headers", {}))
    assert code_of(read, DATA, reply) == "no_cursor"


@pytest.mark.parametrize(
    ("said", "cursor"),
    [
        ({"meta": {"next_cursor": "abc"}}, "cursor"),
        ({"offset": "itr/rec"}, "ofset"),
        ({"paging": {"next": {"after": "9"}}}, "paging.after"),
        ({"has_more": True}, "data.-1.idd"),
    ],
)
def test_a_cursor_that_is_looked_for_in_the_wrong_place_fails(read, said, cursor):
    assert code_of(read, CURSOR | {"cursor": cursor}, {"data": [1], **said}) == "no_cursor"


@pytest.mark.parametrize(
    ("said", "cursor"),
    [
        ({"total": 2, "total_pages": 1, "count": 2, "offset": "0", "per_page": 100}, None),
        ({"count": 50, "account": {"total": 900}, "next_cursor": "0"}, None),
        ({"cursor": "abc", "has_more": False}, None),
        ({"data": [{"next": "a task", "total": 9}]}, "offset"),
        ({"meta": {"next": None, "last_page": 1}, "has_more": False}, "meta.next"),
        ({"nextSyncToken": "abc"}, "nextPageToken"),
        ({"paging": {"cursors": {"after": "z"}}}, "paging.next"),
    ],
)
def test_a_single_page_is_not_taken_for_a_part(read, said, cursor):
    data = read(DATA | {"cursor": cursor}, {"data": [1, 2], **said}, query={"count": 50})
    assert data["pages"] == 1


def test_a_later_page_that_ends_short_fails_unless_the_listing_changed_meanwhile(read):
    first = page([1], "b") | {"total": 2}
    assert code_of(read, CURSOR, first, page([2]) | {"has_more": True}) == "no_cursor"
    assert code_of(read, CURSOR, first, page([]) | {"total": 2}) == "no_cursor"
    assert read(CURSOR, first, page([2]) | {"total": 3})["items"] == [1, 2]


def numbered(says, first=1, rows=ROWS):
    """A service with pages of ten. `says` gives the rest of a page, from its number."""

    def answer(request):
        number = int(request.query["page"])
        return Reply(json={"data": rows[(number - first) * 10 :][:10], **says(number)})

    return answer


@pytest.mark.parametrize(
    ("says", "pages"),
    [
        (lambda n: {}, 4),
        (lambda n: {"page": n, "total_pages": 3}, 3),
        (lambda n: {"meta": {"total": 25}}, 3),
        (lambda n: {"total": 25} if n == 1 else {}, 3),
        (lambda n: {"count": 25, "next": "/more" if n < 3 else None}, 3),
        (lambda n: {"has_more": n < 3}, 3),
        (lambda n: {"count": len(ROWS[(n - 1) * 10 :][:10])}, 4),
        (lambda n: {"total": 10, "has_more": n < 3}, 3),
        (lambda n: {"total": 4}, 4),
    ],
)
def test_pages_are_counted_to_an_empty_one_or_the_stated_end(read, remote, says, pages):
    data = read(DATA | {"page": "page", "max_pages": 3}, numbered(says), query={"n": 10})
    assert (data["items"], data["pages"]) == (ROWS, pages)
    assert [each.query for each in remote.requests[:2]] == [{"n": "10", "page": n} for n in "12"]


@pytest.mark.parametrize(
    "says",
    [
        lambda n: {"page": n, "nbPages": 3},
        lambda n: {"totalElements": 25},
        lambda n: {"number": n, "first": n == 0, "last": n >= 2},
        lambda n: {"previous": "/back" if n else None},
    ],
)
def test_a_service_that_shows_it_counts_from_0_needs_first_page(read, says):
    with pytest.raises(StepError) as caught:
        read(DATA | {"page": "page"}, numbered(says, first=0))
    assert caught.value.code == "incomplete_listing" and "first_page: 0" in caught.value.hint
    assert read(DATA | {"page": "page", "first_page": 0}, numbered(says, first=0))["items"] == ROWS


def test_a_listing_may_be_empty_or_start_at_a_later_page(read):
    empty = numbered(lambda n: {"total": 0, "last_page": 1}, rows=[])
    assert read(DATA | {"page": "page"}, empty)["items"] == []
    whole = numbered(lambda n: {"total": 25, "total_pages": 3})
    assert read(DATA | {"page": "page", "first_page": 2}, whole)["items"] == ROWS[10:]
    assert read(DATA | {"page": "page", "first_page": 3}, whole)["items"] == ROWS[20:]


@pytest.mark.parametrize(("first", "query"), [(0, {}), (1, {}), (1, {"at": 1})])
@pytest.mark.parametrize("total", [{}, {"total": 25}])
def test_an_offset_moves_on_by_what_each_page_held(read, first, query, total):
    def answer(request):
        at = max(int(request.query["at"]), first)
        return Reply(json={"data": ROWS[at - first :][: 8 if at > 1 else 3], "at": at, **total})

    data = read(DATA | {"offset": "at"}, answer, query=query)
    assert (data["items"], data["pages"]) == (ROWS, 4 if total else 5)


@pytest.mark.parametrize(
    ("paging", "replies", "code"),
    [
        ({"page": "p"}, [{"data": [1], "total": 3}], "endless_paging"),
        ({"offset": "o"}, [{"data": [1], "o": 0}], "endless_paging"),
        ({"offset": "o"}, [{"data": [1], "total": 3}, {"data": []}], "incomplete_listing"),
        ({"page": "p"}, [{"data": [1], "total": 3, "pages": 1}], "incomplete_listing"),
        ({"page": "p"}, [{"data": [], "has_more": True}], "incomplete_listing"),
        ({"page": "p"}, [{"data": [1], "p": 0}], "incomplete_listing"),
        ({"page": "p", "max_pages": 1}, [{"data": [1]}, {"data": [2]}], "too_many_pages"),
    ],
)
def test_a_counted_listing_is_whole_or_an_error(read, paging, replies, code):
    assert code_of(read, DATA | paging, *replies) == code


@pytest.mark.parametrize(
    ("written", "query", "body"),
    [
        ({"json": {"q": 1}}, {}, b'{"q":1,"p":2}'),
        ({"form": {"q": 1}}, {}, b"q=1&p=2"),
        ({"json": {"q": 1}, "query": {"p": 1}}, {"p": "2"}, b'{"q":1}'),
    ],
)
def test_a_posted_listing_counts_in_its_body_or_query_and_only_reads(
    read, remote, written, query, body
):
    with reporting_to(listener := Listener()):
        read({"page": "p"}, [1], [], **written)
    assert (remote.requests[1].query, remote.requests[1].body, listener.marks) == (query, body, [])


def test_pages_share_their_cookies_and_reserve_memory_as_they_add_up(read, remote):
    pages = [with_headers([letter * 25_000], Set_Cookie="s=1") for letter in "abcd"]
    with reporting_to(listener := Listener()):
        read({"page": "p"}, *pages, Reply(204))
    assert listener.reserved == [3 * 25_004, 25_004]
    assert remote.requests[-1].headers["Cookie"] == "s=1"


@pytest.mark.parametrize(
    "paging", [{"page": "p", "offset": "o"}, {"page": "p", "cursor": "c"}, {"first_page": 0}]
)
def test_paging_goes_one_way(read, paging):
    with pytest.raises(ValidationError):
        read(paging)
