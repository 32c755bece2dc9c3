import re

from jobs.accounts.passwords import set_password
from jobs.accounts.tokens import api_tokens
from tests.support.driver import chain


def test_times_follow_the_members_language_and_zone(ada, runwell):
    run_id = runwell.run(chain())
    ada.post("/profile", {"name": "Ada", "language": "fr", "timezone": "Asia/Tokyo"})
    assert re.search(r"Requested \d+ \S+ \d{4}, [\d:]+ JST", ada.get(f"/runs/{run_id}").words)
    assert ada.post("/profile", {"language": "xx", "timezone": "Mars"}).status_code == 422


def test_changing_the_password_needs_the_old_one_and_ends_other_sessions(admin, visitor):
    set_password(admin, "the old password")
    here, elsewhere = visitor().enter(admin), visitor().enter(admin)
    change = {"current": "a wrong guess", "password": "the new password"}
    assert "not your current password" in here.post("/profile/password", change).words
    changed = here.post("/profile/password", change | {"current": "the old password"})
    assert changed.path == "/profile"
    assert elsewhere.get("/profile").path == "/sign-in"


def test_a_token_is_shown_once_and_works_until_it_is_revoked(ada, admin):
    secret = re.search(r"rw_[\w-]+", ada.post("/profile/tokens", {"purpose": "Deploy"}).words)[0]
    assert secret not in ada.get("/profile").text
    bearer = {"Authorization": f"Bearer {secret}"}
    assert ada.get("/api/v1/runs", headers=bearer).status_code == 200
    ada.post(f"/profile/tokens/{api_tokens(admin)[0].id}/revoke")
    assert ada.get("/api/v1/runs", headers=bearer).status_code == 401
