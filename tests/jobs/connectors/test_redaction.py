import html
import json
from base64 import b64encode
from decimal import Decimal
from urllib.parse import quote, quote_plus

import pytest

from jobs.connectors.redaction import MASK, redact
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
