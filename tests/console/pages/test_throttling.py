from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier
from urllib.parse import urlsplit

import pytest
from werkzeug.security import generate_password_hash

from jobs.accounts import passwords
from jobs.accounts.members import make_password_link
from jobs.accounts.passwords import GUESSES, GUESSES_AT_AN_ACCOUNT, set_password
from jobs.accounts.throttle import Limit, count_attempt
from jobs.mail.system import RESETS_FROM_A_NETWORK
from jobs.refusals import TooOften

RIGHT = {"email": "ada@example.com", "password": "correct horse battery"}
WRONG = RIGHT | {"password": "a guess"}


@pytest.fixture(autouse=True)
def _ada_has_a_password_that_is_cheap_to_check(admin, monkeypatch):
    cheaply = partial(generate_password_hash, method="pbkdf2:sha256:1")
    monkeypatch.setattr(passwords, "generate_password_hash", cheaply)
    monkeypatch.setattr(passwords, "_decoy_hash", lambda: cheaply("decoy"))
    set_password(admin, RIGHT["password"])


@pytest.fixture
def at(visitor):
    def browser_at(address):
        browser = visitor()
        browser.client.environ_base["REMOTE_ADDR"] = address
        return browser

    return browser_at


def guess(browser, times=GUESSES, path="/sign-in", **fields):
    return {browser.post(path, WRONG | fields).status_code for _ in range(times)}


@pytest.mark.parametrize("email", ["ada@example.com", "nobody@example.com"])
def test_guessing_is_stopped_for_a_while_whether_or_not_the_account_exists(at, runwell, email):
    assert guess(at("192.0.2.1"), email=email) == {422}
    runwell.travel(minutes=10)
    refused = at("192.0.2.1").post("/sign-in", RIGHT | {"email": f" {email.upper()}"})
    assert refused.status_code == 429 and "Try again in 5 minutes" in refused.words
    assert 240 < int(refused.headers["Retry-After"]) <= 300
    assert at("192.0.2.2").post("/sign-in", RIGHT).path == "/workflows"
    runwell.travel(minutes=5)
    assert at("192.0.2.1").post("/sign-in", RIGHT).path == "/workflows"


def test_guessers_everywhere_cannot_lock_out_the_owners_browser_or_link(at, admin):
    own = at("192.0.2.0")
    own.post("/sign-in", RIGHT)
    own.post("/sign-out")
    for number in range(GUESSES_AT_AN_ACCOUNT // GUESSES):
        guess(at(f"192.0.2.{number}"))
    new = at("198.51.100.1")
    assert new.post("/sign-in", RIGHT).status_code == 429
    assert own.post("/sign-in", RIGHT).path == "/workflows"
    link = urlsplit(make_password_link(admin, by=None)).path
    assert new.post(link, {"password": "another good one"}).path == "/workflows"
    # The new password makes strangers of the other browsers.
    assert own.post("/sign-in", RIGHT).status_code == 429


def test_having_signed_in_as_oneself_earns_no_guesses_at_another(at, visitor):
    guess(at("127.0.0.1"))
    assert visitor("member").post("/sign-in", RIGHT).status_code == 429


def test_one_network_cannot_try_a_password_on_every_account(at, monkeypatch):
    monkeypatch.setattr(passwords, "GUESSES_FROM_A_NETWORK", 3)
    tried = [guess(at(f"2001:db8::{n}"), 1, email=f"{n}@example.com") for n in range(4)]
    assert tried == [{422}, {422}, {422}, {429}]


def test_right_passwords_are_not_counted(at):
    assert {at("192.0.2.1").post("/sign-in", RIGHT).path for _ in range(GUESSES + 1)} == {
        "/workflows"
    }


def test_a_borrowed_session_cannot_guess_the_password(ada):
    assert guess(ada, path="/profile/password", current="a guess") == {422}
    assert guess(ada, 1, path="/profile/password", current="a guess") == {429}


def test_resets_are_throttled(at):
    assert guess(at("192.0.2.1"), RESETS_FROM_A_NETWORK, "/forgot-password") == {200}
    assert guess(at("192.0.2.1"), 1, "/forgot-password") == {429}
    assert guess(at("192.0.2.2"), 1, "/forgot-password") == {200}


def test_attempts_at_the_same_moment_cannot_pass_the_limit(app):
    together = Barrier(8)

    def attempt(_):
        with app.app_context():
            together.wait()
            try:
                count_attempt([Limit("one", 3), Limit("other", 5)])
            except TooOften:
                return False
            return True

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(attempt, range(8))) == 3
