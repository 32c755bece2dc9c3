from urllib.parse import urlsplit

import pytest

from jobs.accounts.first_admin import first_sign_in_link
from jobs.accounts.members import invite
from jobs.accounts.passwords import set_password

PASSWORD = "correct horse battery"
ADA = {"email": " Ada@Example.com", "password": PASSWORD}


def test_the_first_admin_enters_once_by_link_and_claims_the_account(visitor):
    link, first = urlsplit(first_sign_in_link()).path, visitor()
    landing = first.get(link)
    assert landing.path == "/workflows"
    assert "Set up your account" in landing.words
    assert visitor().get(link).status_code == 404

    refused = first.post("/claim", ADA | {"name": "Ada Lovelace", "password": "short"})
    assert refused.status_code == 422
    assert 'value="Ada Lovelace"' in refused.text
    claimed = first.post("/claim", ADA | {"name": "Ada Lovelace"})
    assert claimed.path == "/workflows"
    assert "Set up your account" not in claimed.words
    assert visitor().post("/sign-in", ADA).path == "/workflows"


def test_signing_in_leads_to_the_page_that_was_asked_for_and_signing_out_ends_it(admin, visitor):
    set_password(admin, PASSWORD)
    browser = visitor()
    form_address = browser.get("/runs?status=failed").request.full_path
    wrong = browser.post(form_address, ADA | {"password": "not the password"})
    assert "password is wrong" in wrong.words
    assert "not the password" not in wrong.text
    assert browser.post(form_address, ADA).request.full_path == "/runs?status=failed"
    browser.post("/sign-out")
    assert browser.get("/runs").path == "/sign-in"


@pytest.mark.parametrize(
    "wanted", ["https://example.com", "//example.com", "/\\example.com", "/\t/example.com"]
)
def test_signing_in_never_leads_to_another_site(admin, visitor, wanted):
    set_password(admin, PASSWORD)
    answer = visitor().post("/sign-in", ADA, query_string={"next": wanted})
    assert answer.path == "/workflows"


def test_a_password_link_is_used_up_only_by_a_good_password(admin, visitor):
    link, grace = urlsplit(invite(admin, "grace@example.com", "member")).path, visitor()
    assert "grace@example.com" in grace.get(link).text
    assert "at least 10 characters" in grace.post(link, {"password": "short"}).words
    assert grace.post(link, {"password": PASSWORD}).path == "/workflows"
    assert "already been used" in visitor().get(link).words


def test_a_copy_of_the_cookie_is_worthless_after_signing_out(ada):
    cookie = ada.client.get_cookie("runwell_session").value
    ada.post("/sign-out")
    ada.client.set_cookie("runwell_session", cookie)
    assert ada.get("/runs").path == "/sign-in"
