from decimal import Decimal

import pytest

from jobs.flow.editing.curl import is_curl, read_curl
from jobs.nodes.http import HttpSettings
from jobs.refusals import Invalid

URL = "https://api.example/v1"
JSON = "-H 'content-type: application/json'"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        (f"-sSL {URL} | jq .", {"method": "GET"}),
        (f"'{URL}?a=1&a=2&b=x%20y'", {"method": "GET", "query": {"a": ["1", "2"], "b": "x y"}}),
        (f"-G {URL} --data-urlencode 'q=a&b'", {"method": "GET", "query": {"q": "a&b"}}),
        (f"-XDELETE --url {URL} -m 5 --compressed", {"method": "DELETE"}),
        (f"{URL} \\\r\n  -d a=1 \\\n  -d b=", {"method": "POST", "form": {"a": "1", "b": ""}}),
        (f"{URL} {JSON} -d '{{\"a\": 1.10}}'", {"method": "POST", "json": {"a": Decimal("1.10")}}),
        (f"{URL} {JSON} --data-raw $'[\"l\\'é\"]'", {"method": "POST", "json": ["l'é"]}),
        (f"{URL} -X put -d '[1]'", {"method": "PUT", "headers": FORM, "body": "[1]"}),
        (
            f'^"{URL}^" ^\r\n  -H ^"content-type: application/json^" -d ^"^[^\\^"a^\\^"^]^"',
            {"method": "POST", "json": ["a"]},
        ),
        (
            f"--json '[]' {URL}",
            {"method": "POST", "headers": {"Accept": "application/json"}, "json": []},
        ),
    ],
)
def test_a_command_becomes_the_same_request(arguments, settings):
    command = f"$ curl {arguments}"
    assert is_curl(command)
    call = read_curl(command)
    assert (call.settings, call.secrets) == ({"url": URL, **settings}, [])
    HttpSettings.model_validate(call.settings)


@pytest.mark.parametrize(
    "arguments",
    [
        f"{URL} -H 'Authorization: Bearer s3cret'",
        f"{URL} -H 'x-api-key: s3cret'",
        f"{URL} -u ada:s3cret",
        f"{URL} -b session=s3cret",
        f"'{URL}?access_token=s3cret'",
        f"{URL} -d client_secret=s3cret",
        f'{URL} --json \'{{"login": {{"password": "s3cret"}}}}\'',
        "https://ada:s3cret@api.example/v1",
    ],
)
def test_a_secret_is_left_out_and_named(arguments):
    call = read_curl(f"curl {arguments}")
    assert "s3cret" not in str(call)
    assert len(call.secrets) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("-s", "no URL"), (f"'{URL}", "never closed"), (f"{URL} -d @a.json", "sends a file")],
)
def test_a_command_that_cannot_be_followed_says_why(arguments, cause):
    with pytest.raises(Invalid, match=cause):
        read_curl(f"curl {arguments}")
