import socket
import ssl

import pytest

from models.settings import settings
from tests.support.certificates import ca_file, loopback_certificate
from tests.support.remote import Remote


@pytest.fixture(autouse=True)
def allow(monkeypatch):
    def allow(networks):
        monkeypatch.setenv("OUTBOUND_ALLOWED_NETWORKS", networks)
        settings.cache_clear()

    allow("127.0.0.1/32")
    yield allow
    settings.cache_clear()


@pytest.fixture
def other():
    with Remote() as remote:
        yield remote


@pytest.fixture
def secure(monkeypatch):
    """A server with a certificate for 127.0.0.1 alone, which the client trusts."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    loopback_certificate().configure_cert(context)
    monkeypatch.setenv("SSL_CERT_FILE", ca_file())
    with Remote(tls=context) as remote:
        yield remote


@pytest.fixture(params=["remote", "secure"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def closed_url():
    with socket.socket() as held:  # bound but not listening
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
