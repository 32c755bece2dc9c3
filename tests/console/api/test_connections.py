import pytest

from tests.support.driver import chain, node
from tests.support.remote import Reply

SECRET = "s3cr3t-value"


def test_a_secret_goes_in_and_never_comes_out(api):
    fields = {"type": "basic", "username": "ada", "password": SECRET}
    fields["host"] = f"https://ada:{SECRET}@api.example.com/v1"  # as pasted from a manual
    status, saved = api("PUT", "/connections/shop", fields)
    assert (status, saved["settings"]) == (200, {"host": "api.example.com", "username": "ada"})
    assert SECRET not in str(saved)
    assert api.get("/connections")["items"] == [api.get("/connections/shop")] == [saved]


@pytest.mark.parametrize(
    "body",
    [
        {"type": SECRET},
        {"type": "secret", "secrett": SECRET},
        {"type": "secret", "secret": [SECRET]},
        {"type": "bearer", "host": "example.com", "token": f"{SECRET}\nmore"},
        f'{{"type": "secret", "secret": "{SECRET}',
    ],
)
def test_a_refusal_does_not_echo_the_secret(api, body):
    status, _, message = api.refusal("PUT", "/connections/shop", body)
    assert status in (400, 422) and SECRET not in message
    assert api.get("/connections")["items"] == []


def test_a_connection_in_use_cannot_be_deleted(api, runwell):
    runwell.connect("signing", type="secret", secret=SECRET)
    signed = node("trigger.webhook", {"provider": "github", "connection": "signing"})
    runwell.publish(chain(trigger=signed))
    assert api.refusal("DELETE", "/connections/signing")[:2] == (409, "connection_in_use")
    runwell.publish(chain())
    assert api("DELETE", "/connections/signing")[0] == 204
    assert api("GET", "/connections/signing")[0] == 404


@pytest.mark.parametrize(
    ("path", "status", "ok"),
    [("/me", 200, True), ("/me", 403, False), (None, 404, True), (None, 401, False)],
)
def test_testing_a_connection_says_what_its_host_answered(api, runwell, remote, path, status, ok):
    runwell.connect("shop", type="bearer", host=remote.url, token=SECRET, test_path=path)
    remote.answer(path or "/", lambda it: Reply(status, body=it.headers["Authorization"].encode()))
    answered, found = api("POST", "/connections/shop/test")
    assert (answered, found["ok"]) == (200, ok)
    assert str(status) in found["message"] and SECRET not in str(found)


def test_a_signing_secret_has_users_but_no_test(api, runwell):
    runwell.connect("signing", type="secret", secret=SECRET)
    signed = node("trigger.webhook", {"provider": "github", "connection": "signing"})
    runwell.publish(chain(trigger=signed))
    assert api.get("/connections/signing/workflows")["items"] == [{"slug": "flow", "name": "Chain"}]
    assert api.refusal("POST", "/connections/signing/test")[:2] == (409, "no_test")
