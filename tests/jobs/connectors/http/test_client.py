import gzip
import itertools
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from jobs.connectors.http import channels
from jobs.connectors.http.client import send
from jobs.connectors.http.messages import Request
from jobs.connectors.http.urls import read_url
from jobs.flow.failures import PermanentError, StepError, TemporaryError, UnsentError
from models.settings import MAX_BODY_BYTES, settings
from tests.support.remote import Remote, Reply

HANG_UP = Reply(raw=[])


@pytest.fixture(autouse=True)
def allow(monkeypatch):
    def allow(networks):
        monkeypatch.setenv("OUTBOUND_ALLOWED_NETWORKS", networks)
        settings.cache_clear()

    allow("127.0.0.1/32")
    yield allow
    settings.cache_clear()


@pytest.fixture
def remote():
    with Remote() as remote:
        yield remote


@pytest.fixture
def other():
    with Remote() as remote:
        yield remote


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """A server with a certificate for 127.0.0.1 alone, which the client trusts."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    channels._tls.cache_clear()
    with Remote(tls=context) as remote:
        yield remote
    channels._tls.cache_clear()


@pytest.fixture(params=["remote", "secure"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def closed_url():
    with socket.socket() as held:  # bound but not listening
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def call(url, method="GET", seconds=10, **rest):
    return send(Request(method, read_url(url), **rest), timedelta(seconds=seconds))


def failure(url, *arguments, **rest):
    with pytest.raises(StepError) as caught:
        call(url, *arguments, **rest)
    kind = next(k for k in (UnsentError, TemporaryError, PermanentError) if caught.errisinstance(k))
    return kind, caught.value.code


def redirect(location, status=302):
    return Reply(status, headers={"Location": location})


def test_calls_share_a_connection_and_ignore_the_environments_proxy(either, other, monkeypatch):
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("https_proxy", other.url)
    assert [call(either.url).value() for _ in range(3)] == [{"ok": True}] * 3
    assert len({request.client_port for request in either.requests}) == 1
    assert either.requests[0].headers["Host"] == f"127.0.0.1:{either.port}"
    assert not other.requests


def test_threads_each_get_their_own_answer(remote):
    remote.answer("/", lambda request: Reply(body=request.body))
    bodies = [b"%d" % number for number in range(200)]
    with ThreadPoolExecutor(16) as threads:
        answers = threads.map(lambda body: call(remote.url, "POST", body=body).content, bodies)
    assert list(answers) == bodies


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_blocked_by_default_however_it_is_spelt(remote, allow, host):
    call(remote.url)
    allow("")
    with pytest.raises(PermanentError) as caught:
        call(f"http://{host}:{remote.port}")
    assert caught.value.code == "address_blocked"
    assert "OUTBOUND_ALLOWED_NETWORKS" in caught.value.hint
    assert len(remote.requests) == 1


def test_the_guard_also_checks_where_a_redirect_leads(remote, other, allow):
    remote.answer("/", lambda request: allow("") or redirect(other.url))
    assert failure(remote.url) == (PermanentError, "address_blocked")
    assert not other.requests


def test_a_name_is_resolved_once_and_that_address_is_used(remote, monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def resolve_to_loopback(host, *arguments, **options):
        asked.append(host)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_to_loopback)
    call(f"http://crm.test:{remote.port}")
    assert asked == [b"crm.test", "127.0.0.1"]
    assert remote.requests[0].headers["Host"] == f"crm.test:{remote.port}"


def test_a_name_that_fails_or_hangs_is_unsent(monkeypatch):
    released = threading.Event()

    def fail(*_, **__):
        released.wait()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    try:
        assert failure("http://crm.test", seconds=0.05) == (UnsentError, "timeout")
    finally:
        released.set()
    assert failure("http://crm.test") == (UnsentError, "unknown_host")


def test_a_refused_connection_is_unsent_unless_a_redirect_led_there(remote, closed_url):
    assert failure(closed_url) == (UnsentError, "connection_failed")
    remote.answer("/", redirect(closed_url, 303))
    assert failure(remote.url, "POST") == (TemporaryError, "connection_failed")


def test_a_silent_handshake_is_unsent():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        assert failure(url, seconds=0.1) == (UnsentError, "timeout")


def test_a_certificate_for_another_name_or_from_a_stranger_is_permanent(secure, monkeypatch):
    assert failure(f"https://localhost:{secure.port}") == (PermanentError, "bad_certificate")
    monkeypatch.delenv("SSL_CERT_FILE")
    channels._tls.cache_clear()
    assert failure(secure.url) == (PermanentError, "bad_certificate")
    assert not secure.requests


@pytest.mark.parametrize("opening", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_the_deadline_holds_against_dripped_headers_and_bodies(either, opening):
    drops = (time.sleep(0.01) or b"x" for _ in itertools.count())
    either.answer("/", Reply(raw=itertools.chain([opening], drops)))
    assert failure(either.url, seconds=0.2) == (TemporaryError, "timeout")


def test_a_body_is_capped_after_decompression(remote):
    def zipped(size):
        return Reply(body=gzip.compress(bytes(size), 1), headers={"Content-Encoding": "gzip"})

    remote.answer("/", zipped(MAX_BODY_BYTES), zipped(MAX_BODY_BYTES + 1))
    assert len(call(remote.url).content) == MAX_BODY_BYTES
    assert failure(remote.url) == (PermanentError, "response_too_large")


@pytest.mark.parametrize(
    "raw",
    [
        b"220 mail ready\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nplain",
    ],
)
def test_a_broken_answer_is_temporary(remote, raw):
    remote.answer("/", Reply(raw=[raw]))
    assert failure(remote.url) == (TemporaryError, "bad_response")


def test_early_hints_are_not_taken_for_the_answer(remote):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    remote.answer("/", Reply(raw=[hints, b"HTTP/1.1 201 Created\r\n\r\nmade"]))
    response = call(remote.url)
    assert (response.status, response.content) == (201, b"made")


def test_a_malformed_header_puts_nothing_in_the_log(remote, caplog):
    remote.answer("/", Reply(raw=[b"HTTP/1.1 200 OK\r\nyou sent hush\r\n\r\n"]))
    with caplog.at_level("DEBUG"):
        call(f"{remote.url}/?key=hush")
    assert "hush" not in caplog.text


@pytest.mark.parametrize("repeatable", [True, False])
def test_a_connection_that_the_server_closed_costs_nothing(either, repeatable):
    call(either.url)
    either.hang_up()
    assert call(either.url, "POST", repeatable=repeatable).status == 200
    assert len(either.requests) == 2


def test_a_repeatable_request_is_resent_when_a_reused_connection_drops(either):
    either.answer("/", Reply(), HANG_UP, Reply(201))
    call(either.url)
    assert call(either.url).status == 201


def test_a_request_that_acts_once_gets_a_new_connection_and_is_never_resent(remote):
    remote.answer("/", Reply(), HANG_UP, Reply())
    call(remote.url)
    assert failure(remote.url, "POST", repeatable=False) == (TemporaryError, "connection_lost")
    first, second = remote.requests
    assert first.client_port != second.client_port


@pytest.mark.parametrize(
    ("status", "method", "body"),
    [(301, "POST", b"x"), (302, "GET", b""), (303, "GET", b""), (307, "POST", b"x")],
)
def test_a_redirected_write_stays_one_unless_it_is_sent_to_its_result(remote, status, method, body):
    remote.answer("/old", redirect("new", status))
    call(f"{remote.url}/old", "POST", body=b"x")
    last = remote.requests[-1]
    assert (last.path, last.method, last.body) == ("/new", method, body)


def test_secrets_follow_a_redirect_only_within_their_origin(remote, other):
    remote.answer("/", redirect("/near"))
    remote.answer("/near", redirect(other.url))
    other.answer("/", redirect(f"{remote.url}/back"))
    headers = {"authorization": "a", "COOKIE": "b", "X-Plain": "c"}
    call(remote.url, headers=headers, secret_headers={"X-Key": "d"})
    _, near, back = remote.requests
    seen = [
        [request.headers[name] for name in (*headers, "X-Key")]
        for request in (near, *other.requests, back)
    ]
    assert seen == [["a", "b", "c", "d"], [None, None, "c", None], [None, None, "c", None]]


def test_redirects_end_after_five_and_stay_on_http(remote):
    remote.answer("/", redirect("/"))
    assert failure(remote.url) == (PermanentError, "too_many_redirects")
    assert len(remote.requests) == 6
    remote.answer("/", redirect(f"ftp://127.0.0.1:{remote.port}/"))
    assert failure(remote.url) == (PermanentError, "bad_redirect")


@pytest.mark.parametrize("headers", [{"X-A": "1\r\nX-B: 2"}, {"X-A": "1\n 2"}, {"X-A\n": "1"}])
def test_a_line_break_in_a_header_sends_nothing(remote, headers):
    assert failure(remote.url, headers=headers) == (PermanentError, "bad_header")
    assert not remote.requests
