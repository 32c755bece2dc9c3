import pytest

from tests.support.driver import chain, node
from tests.support.remote import Reply

SIGNED_IN = (
    b"HTTP/1.1 302 Found\r\nLocation: /home\r\nContent-Length: 0\r\nConnection: close\r\n"
    b"Set-Cookie: session=hush=; Expires=Wed, 21 Oct 2099 07:28:00 GMT; HttpOnly\r\n"
    b"Set-Cookie: gone=1; Max-Age=0\r\n\r\n"
)
COOKIES = "{{ data.n1.headers['set-cookie'] }}"


@pytest.fixture
def after_signing_in(runwell, remote):
    def run(url, **headers):
        remote.answer("/in", Reply(raw=[SIGNED_IN]))
        remote.answer("/home", Reply(headers={"Set-Cookie": "csrf=quiet; Path=/"}))
        sign_in = node("http", {"url": f"{remote.url}/in", "form": {"a": 1}})
        return runwell.run(chain(sign_in, node("http", {"url": url, "headers": headers})))

    return run


def test_a_later_step_sends_cookies_that_no_step_shows(after_signing_in, runwell, remote):
    run_id = after_signing_in(f"{remote.url}/report", Cookie=COOKIES)
    _, home, report = remote.requests
    assert home.headers["Cookie"] == "session=hush="
    assert set(report.headers["Cookie"].split("; ")) == {"session=hush=", "csrf=quiet"}
    stored = repr([(step.input, step.data) for step in runwell.steps(run_id).values()])
    assert "session=" in stored and "hush=" not in stored and "=quiet" not in stored


def test_a_cookie_is_opened_for_no_other_host(after_signing_in, runwell, remote):
    run_id = after_signing_in(f"http://localhost:{remote.port}/", Other=COOKIES)
    assert (runwell.get(run_id).error["code"], len(remote.requests)) == ("wrong_host", 2)


def test_a_forged_cookie_sends_nothing(after_signing_in, runwell, remote):
    run_id = after_signing_in(remote.url, Cookie="a=[sealed:abc]")
    assert (runwell.get(run_id).error["code"], len(remote.requests)) == ("bad_header", 2)
