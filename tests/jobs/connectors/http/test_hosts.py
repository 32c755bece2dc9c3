import pytest

from jobs.connectors.http.hosts import host_covers, normalise_host
from jobs.connectors.http.urls import read_url


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" API.Example.com. ", "api.example.com"),
        ("api.example.com:8443", "api.example.com:8443"),
        ("api.example.com/v1", "api.example.com"),
        ("HTTPS://ada:pw@api.example.com:443/v1/?key=1", "api.example.com"),
        ("http://crm.internal:80/", "http://crm.internal"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("localhost:443", "localhost:443"),
        ("https://localhost", "https://localhost"),
        ("::1", "[::1]"),
    ],
)
def test_a_host_is_stored_in_one_spelling(typed, stored):
    assert normalise_host(typed) == stored == normalise_host(stored)


@pytest.mark.parametrize("typed", ["", "*.example.com", "a.com, b.com", "ftp://a.com", "a.com:x"])
def test_anything_but_one_host_is_refused(typed):
    with pytest.raises(ValueError, match="Give one host"):
        normalise_host(typed)


@pytest.mark.parametrize(
    ("host", "url", "covered"),
    [
        ("example.com", "https://EXAMPLE.com:443/x", True),
        ("example.com", "http://example.com", False),
        ("example.com", "http://example.com:443", False),
        ("example.com", "https://example.com:8443", False),
        ("example.com", "https://api.example.com", False),
        ("example.com", "https://example.com.other.example", False),
        ("example.com", "https://example.com@other.example", False),
        ("example.com", "https://other.example\\@example.com", False),
        ("example.com:8443", "https://example.com:8443", True),
        ("example.com:8443", "https://example.com", False),
        ("http://example.com", "http://example.com", True),
        ("http://example.com", "https://example.com", True),
        ("http://example.com", "http://example.com:8080", False),
        ("127.0.0.1", "http://127.0.0.1:5000", True),
        ("[::1]", "http://[::1]:5000", True),
        ("localhost:5000", "http://localhost:5000", True),
        ("localhost:5000", "http://localhost:5001", False),
        ("https://localhost", "http://localhost", False),
    ],
)
def test_a_host_covers_only_its_own_urls(host, url, covered):
    assert host_covers(host, read_url(url)) is covered
