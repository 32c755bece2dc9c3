from jobs.accounts.members import add_member
from jobs.accounts.sessions import sessions_of
from jobs.accounts.tokens import add_api_token, api_tokens
from models import clock

PHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Version/17.0 Mobile Safari/604.1"


def is_signed_in(browser):
    return browser.get("/profile").path == "/profile"


def test_signing_out_ends_only_this_browsers_session(admin, visitor):
    here, elsewhere = visitor().enter(admin), visitor().enter(admin)
    here.post("/sign-out")
    assert (is_signed_in(here), is_signed_in(elsewhere)) == (False, True)


def test_sessions_are_listed_and_ended_one_by_one_or_together(admin, ada, visitor):
    laptop, phone = visitor().enter(admin), visitor()
    phone.client.environ_base |= {"HTTP_USER_AGENT": PHONE, "REMOTE_ADDR": "192.0.2.7"}
    phone.enter(admin)
    listed = ada.get("/profile").words
    assert "Safari on iPhone" in listed and "from 192.0.2.7" in listed
    ada.post(f"/profile/sessions/{sessions_of(admin)[0].id}/end")
    assert [is_signed_in(each) for each in (ada, laptop, phone)] == [True, True, False]
    ada.post("/profile/sessions/end")
    assert [is_signed_in(each) for each in (ada, laptop)] == [True, False]


def test_signing_in_again_replaces_the_browsers_session(admin, ada):
    ada.enter(admin)
    assert len(sessions_of(admin)) == 1


def test_a_session_expires_however_much_it_is_used(ada, admin, runwell):
    runwell.travel(days=29, hours=23)
    assert is_signed_in(ada)
    runwell.travel(hours=1)
    assert not is_signed_in(ada) and not sessions_of(admin)


def test_a_shorter_setting_applies_to_open_sessions(ada, runwell, configure):
    runwell.travel(days=2)
    configure(SESSION_DAYS="1")
    assert not is_signed_in(ada)


def test_only_an_admin_ends_another_members_session_or_token(ada, admin, visitor):
    grace = add_member("grace@example.com", "builder")
    hers, nosy = visitor().enter(grace), visitor("builder")
    add_api_token(grace, "Deploy")
    paths = f"sessions/{sessions_of(grace)[0].id}/end", f"tokens/{api_tokens(grace)[0].id}/revoke"
    for path in paths:
        assert nosy.post(f"/profile/{path}").status_code == 404
    assert is_signed_in(hers) and "Deploy" in ada.get(f"/admin/members/{grace.id}").words
    for path in paths:
        ada.post(f"/admin/members/{grace.id}/{path}")
    assert not is_signed_in(hers) and not api_tokens(grace)


def test_a_token_lasts_as_long_as_was_chosen(ada, admin, runwell):
    for days in ("30", "0"):
        ada.post("/profile/tokens", {"purpose": "Deploy", "days": days})
    lasting, brief = api_tokens(admin)
    assert lasting.expires_at is None and (brief.expires_at - clock.now()).days == 29
    runwell.travel(days=30)
    assert "Expired" in ada.enter(admin).get("/profile").words
