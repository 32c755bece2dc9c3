import pytest

from jobs.connectors.more_pages import sign_of_more


@pytest.mark.parametrize(
    ("body", "cursor", "sign"),
    [
        ({"meta": {"next": "abc"}}, "meta.nxt", "meta.next"),
        ({"meta": {"next_cursor": "abc"}}, "cursor", "meta.next_cursor"),
        ({"offset": "itr/rec"}, "ofset", "offset"),
        ({"paging": {"next": {"after": "9"}}}, "paging.after", "paging.next.after"),
        ({"@odata.nextLink": "/2"}, None, "@odata.nextLink"),
        ({"has_more": True, "data": [{"id": 1}]}, "data.-1.idd", "has_more"),
        ({"records": [{"next": "a task"}]}, "offset", None),
        ({"meta": {"next": None, "last_page": 1}, "has_more": False}, "meta.next", None),
        ({"nextSyncToken": "abc"}, "nextPageToken", None),
        ({"paging": {"cursors": {"after": "z"}}}, "paging.next", None),
        ([{"next": 1}], None, None),
    ],
)
def test_a_page_that_has_more_is_told_from_a_last_one(body, cursor, sign):
    assert sign_of_more(body, cursor) == sign
