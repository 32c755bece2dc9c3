import pytest

from jobs.mail.sanitising import MAX_OPEN_TAGS, SafeHtml, safe_html

URL = "https://far.invalid/x"


def test_ordinary_styling_stays():
    table = (
        '<table width="600"><tbody><tr><td style="color:rgb(1, 2, 3)">Hi</td></tr></tbody></table>'
    )
    sheet = "<style>@media (max-width: 600px){td > .a{width:100%!important}}</style>"
    page = (
        f'<html><head><title>T</title>{sheet}</head><body style="color:red">{table}</body></html>'
    )
    assert safe_html(page).html == f'{sheet}<div style="color:red">{table}</div>'


@pytest.mark.parametrize(
    "html",
    [
        f'<script src="{URL}">far()</script><p onclick="far()">',
        f'<form action="{URL}"><input type="image" src="{URL}"></form>',
        f'<iframe src="{URL}"></iframe><object data="{URL}"></object><video poster="{URL}">',
        f'<link rel="stylesheet" href="{URL}"><base href="{URL}"><meta content="0;url={URL}">',
        f'<body background="{URL}"><table background="{URL}"><img srcset="{URL} 2x">',
        f'<svg><image href="{URL}"/></svg><img src="/far"><img src="\\\\far.invalid/x">',
        '<a href="javascript:far()">a</a><a href="data:text/html,far">b</a><a href="/far">c</a>',
        f'<p style="background:URL({URL})"><p style="background:u\\72l&#40;{URL})">',
        f"<p style=\"background:image-set('{URL}' 1x);--a:calc(url({URL}))\">",
        f'<style>@import "{URL}"; @font-face {{src:url({URL})}}</style>',
        f"<style>@media all {{ p {{ cursor:url('{URL}'); b {{ mask:url({URL}) }} }} }}</style>",
        '<style>p {content:"\\3c/style>\\3c img src=//far.invalid>"}</style>',
        f'<p style="width:{"calc(" * 5000}far">',
    ],
    ids=lambda html: html[:20],
)
def test_nothing_that_runs_or_fetches_is_left(html):
    assert "far" not in safe_html(html).html


def test_a_background_keeps_its_colour():
    assert (
        safe_html(f'<p style="background:navy url({URL})">').html
        == '<p style="background:navy"></p>'
    )


def test_remote_images_are_counted_until_they_are_allowed():
    html = f'<img src="{URL}"><img src="//far.invalid/y"><img src="data:image/png;base64,AA">'
    blocked, allowed = safe_html(html), safe_html(html, remote_images=True)
    assert (blocked.blocked_images, blocked.html.count("src=")) == (2, 1)
    assert (allowed.blocked_images, allowed.html.count("src=")) == (0, 3)


def test_an_attached_picture_is_shown():
    safe = safe_html('<img src="CID:a%40x"><img src="cid:b">', inline={"a@x": "data:image/png,A"})
    assert 'src="data:image/png,A"' in safe.html
    assert (safe.html.count("src="), safe.blocked_images) == (1, 0)


def test_links_open_in_a_new_tab_with_no_referrer():
    html = safe_html(f'<a href="{URL}" target="_top" ping="{URL}">Pay</a>').html
    assert html == f'<a href="{URL}" target="_blank" rel="noopener noreferrer">Pay</a>'


def test_html_that_nests_too_deep_is_shown_as_text():
    safe = safe_html("<div>" * (MAX_OPEN_TAGS + 1) + "a &lt;b&gt;")
    assert safe == SafeHtml('<div style="white-space:pre-wrap">a &lt;b&gt;</div>', 0)
