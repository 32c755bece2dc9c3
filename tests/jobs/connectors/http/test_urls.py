import pytest

from jobs.connectors.http.hosts import url_on
from jobs.connectors.http.urls import as_pairs, read_url
from tests.support.calls import call


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("/?to=ann%2Bx%40example.org&note=80%", "/?to=ann%2Bx%40example.org&note=80%25"),
        ("/a%2Fb/100%/c d", "/a%2Fb/100%25/c%20d"),
        ("/?q=%zz%4&sig=a%2fb%3d", "/?q=%25zz%254&sig=a%2fb%3d"),
        ("/é?n=%C3%A9é+%E9", "/%C3%A9?n=%C3%A9%C3%A9+%E9"),
        ('/?f[a]={"b":1}|#top', "/?f%5Ba%5D=%7B%22b%22:1%7D%7C"),
        ("/a\r\nb?c=\t1", "/a%0D%0Ab?c=%091"),
        ("/Items('a;b')/@x?$top=1", "/Items('a;b')/@x?$top=1"),
        ("?a=1", "/?a=1"),
    ],
)
def test_an_escape_arrives_as_written_and_the_rest_is_escaped_once(remote, written, sent):
    call(remote.url + written)
    assert remote.requests[0].target == sent


@pytest.mark.parametrize(
    ("text", "netloc"),
    [
        ("HTTPS://API.Example.com:8443", "api.example.com:8443"),
        ("https://Bücher.example/", "xn--bcher-kva.example"),
        ("https://faß.example", "xn--fa-hia.example"),
        ("https://me@corp:p@ss@a.example/", "a.example"),
        ("https://a.example\\@b.example/", "a.example"),
        ("https://a.example#@b.example/", "a.example"),
        ("http://[0:0::1]:80", "[::1]:80"),
    ],
)
def test_the_host_is_the_one_that_a_browser_would_call(text, netloc):
    assert read_url(text).netloc == read_url(read_url(text).url).netloc == netloc


@pytest.mark.parametrize("host", ["a b", "a%2eb", "a:0", "a:b", "[::1", "[a]", "a\0", "é..a"])
def test_a_host_that_could_be_read_in_two_ways_is_refused(host):
    with pytest.raises(ValueError, match="host or port"):
        read_url(f"https://{host}/")


@pytest.mark.parametrize(
    ("host", "path", "url"),
    [
        ("api.example.com:8443", "/v1?a=1", "https://api.example.com:8443/v1?a=1"),
        ("http://crm.internal", "/v1", "http://crm.internal/v1"),
        ("localhost:81", "/", "http://localhost:81/"),
        ("https://localhost:81", "/", "https://localhost:81/"),
        ("a.example", "//b.example/", "https://a.example//b.example/"),
    ],
)
def test_a_path_is_on_the_connections_host(host, path, url):
    assert url_on(host, path) == url


@pytest.mark.parametrize(
    ("fields", "pairs"),
    [
        ({"metadata": {"order": "7", "none": None}}, "metadata[order]=7"),
        ({"items": [{"price": "p"}, {"n": 2}]}, "items[0][price]=p items[1][n]=2"),
        ({"items[]": [{"ok": True}]}, "items[0][ok]=true"),
        ({"a": {"b": {"c": ["x", "y"]}}}, "a[b][c][0]=x a[b][c][1]=y"),
        ({"tag": ["x", "y"], "expand[]": ["z"]}, "tag=x tag=y expand[]=z"),
    ],
)
def test_nested_fields_are_named_in_brackets(fields, pairs):
    assert " ".join(map("=".join, as_pairs(fields))) == pairs
