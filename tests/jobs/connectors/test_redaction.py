import html
import json
from base64 import b64encode
from decimal import Decimal
from urllib.parse import quote, quote_plus

import pytest

from jobs.connectors.redaction import MASK, redact, redact_data
from jobs.flow.declaration import Credentials

PASSWORD = 'p/ss "wörd"+&\\😀=1'


def basic(password):
    return Credentials("crm", "basic", {"username": "ada"}, {"password": password})


@pytest.mark.parametrize(
    "echo",
    [
        PASSWORD,
        quote(PASSWORD),
        quote_plus(PASSWORD).lower(),
        quote(quote(PASSWORD, safe="")),
        html.escape(PASSWORD),
        json.dumps(PASSWORD)[1:-1],
        json.dumps(PASSWORD, ensure_ascii=False)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
        b64encode(f"ada:{PASSWORD}".encode()).decode().rstrip("="),
    ],
)
def test_a_secret_is_masked_however_a_server_escapes_it(echo):
    assert redact(f"got {echo}!", basic(PASSWORD)) == f"got {MASK}!"


def test_keys_lists_and_numbers_are_masked_and_the_rest_is_left_alone():
    rest = [None, True, Decimal("0.10"), 10**5000, "ada"]
    value = {"k12345678": [{"pin": 12345678}], "rest": rest}
    assert redact(value, basic("12345678")) == {f"k{MASK}": [{"pin": MASK}], "rest": rest}


def test_a_token_is_masked_without_the_word_in_front_of_it():
    connection = Credentials("crm", "header", {}, {"value": "Token abc123xyz"})
    assert redact("bad token abc123xyz", connection) == f"bad token {MASK}"


def test_a_tiny_or_empty_password_does_not_shred_other_words():
    assert redact({"status": "ada:s"}, basic("s")) == {"status": f"ada:{MASK}"}
    assert redact("text", basic("")) == "text"


@pytest.mark.parametrize("password", ["x", "postgres", "20270102", "ada-prod-1"])
def test_a_weak_secret_changes_no_data_that_only_happens_to_hold_it(password):
    connection = Credentials("db", "postgresql", {"username": "ada-prod-1"}, {"password": password})
    rows = [{"email": f"a@{password}.example", "owner": password, password: 20270102}]
    assert redact_data(rows, connection) == rows


def test_a_weak_secret_is_masked_in_data_where_it_is_given_as_one():
    echo = {"sent": "Basic " + b64encode(b"ada:x").decode(), "password": "x", "also": "Bearer x"}
    masked = {"sent": f"Basic {MASK}=", "password": MASK, "also": f"Bearer {MASK}"}
    assert redact_data(echo, basic("x")) == masked
    header = Credentials("crm", "header", {"name": "X-Pin"}, {"value": "1234"})
    assert redact_data({"x-pin": "1234", "id": "1234"}, header) == {"x-pin": MASK, "id": "1234"}


@pytest.mark.parametrize("secret", ["tok-1234", "onlylettersbutlong", PASSWORD])
def test_any_other_secret_is_masked_all_over_the_data(secret):
    assert redact_data({"note": f"is{secret}!"}, basic(secret)) == {"note": f"is{MASK}!"}
