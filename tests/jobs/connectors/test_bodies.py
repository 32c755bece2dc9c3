from decimal import Decimal

import pytest

from jobs.connectors.bodies import FORM, MAX_FIELDS, Body, Upload, read_body
from jobs.refusals import Unreadable

MULTIPART = "multipart/form-data; boundary=cut"


def multipart(*parts):
    opening = b"--cut\r\nContent-Disposition: form-data; "
    pieces = (opening + head + b"\r\n\r\n" + content + b"\r\n" for head, content in parts)
    return b"".join(pieces) + b"--cut--\r\n"


@pytest.mark.parametrize(
    "content_type",
    [
        "application/json",
        "Application/JSON; charset=UTF-8",
        "application/ld+json",
        FORM,
        "text/plain",
        "",
    ],
)
def test_json_keeps_its_digits_under_any_label_that_people_send_it_with(content_type):
    value = read_body(content_type, b'\xef\xbb\xbf {"id": 9007199254740993, "total": 0.10}').value
    assert value == {"id": 9007199254740993, "total": Decimal("0.10")}
    assert str(value["total"]) == "0.10"


def test_an_empty_body_is_null():
    assert read_body("application/json", b"") == Body(None)


def test_a_form_is_a_map_in_which_repeated_keys_are_lists():
    value = read_body(FORM, b"tag=a&tag=b&name=Zo%C3%A9+B&blank=").value
    assert value == {"tag": ["a", "b"], "name": "Zoé B", "blank": ""}


def test_multipart_gives_fields_and_files_but_not_a_blank_file_input():
    raw = multipart(
        (b'name="note"', "é".encode()),
        (b'name="scan"; filename="a.png"\r\nContent-Type: image/png', b"\x89\x00\r\n"),
        (b'name="scan"; filename="a.png"', b"second"),
        (b'name="other"; filename=""', b""),
    )
    assert read_body(MULTIPART, raw) == Body(
        {"note": "é"},
        [
            Upload("scan", "a.png", "image/png", b"\x89\x00\r\n"),
            Upload("scan", "a.png", "application/octet-stream", b"second"),
        ],
    )


@pytest.mark.parametrize(
    ("content_type", "raw", "text"),
    [
        ("text/plain", b"[alert] disk full", "[alert] disk full"),
        ("text/csv; charset=ISO-8859-15", b"5 \xa4", "5 €"),
        ("application/soap+xml", b"<a/>", "<a/>"),
        ("text/plain; charset=unicode_escape", rb"\ud800", r"\ud800"),
        ("text/plain; charset=nonsense", b"hello", "hello"),
    ],
)
def test_other_text_is_a_string(content_type, raw, text):
    assert read_body(content_type, raw) == Body(text)


@pytest.mark.parametrize(
    ("content_type", "raw"), [("application/pdf", b"%PDF"), ("text/plain", b"\xff\xfe\x00")]
)
def test_what_is_not_text_is_kept_as_a_file(content_type, raw):
    assert read_body(content_type, raw) == Body(None, [Upload("body", "body", content_type, raw)])


@pytest.mark.parametrize(
    ("content_type", "raw", "cause"),
    [
        ("application/json", b'{"a": ', "JSON"),
        (FORM, b'{"a": ', "JSON"),
        (FORM, b"a=\xff", "not UTF-8"),
        (FORM, b"a=1&" * MAX_FIELDS + b"a=1", "more than 10,000 fields"),
        ("multipart/form-data", b"x", "missing boundary"),
        (MULTIPART, multipart((b'name="a"', b"1"))[:-9], "closing boundary"),
        (MULTIPART, multipart((b"x=y", b"1")), "no name"),
        (MULTIPART, multipart(*[(b'name="a"', b"1")] * (MAX_FIELDS + 1)), "more than 10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_is_refused_with_its_cause(content_type, raw, cause):
    with pytest.raises(Unreadable, match=cause):
        read_body(content_type, raw)
