"""Which tokens the API takes. What holds for every route is in tests/console/routes."""

from sqlalchemy import update

from jobs.accounts.members import add_member, set_active
from jobs.accounts.sessions import open_session
from jobs.accounts.tokens import api_tokens, one_time_link, revoke_api_token
from models.database import transaction
from models.token import Token, TokenPurpose


def test_a_token_ends_after_a_year_and_says_so(api, runwell):
    runwell.travel(days=364)
    assert api("GET", "/runs")[0] == 200
    runwell.travel(days=1)
    status, code, message = api.refusal("GET", "/runs")
    assert (status, code) == (401, "token_expired") and "expired on 20" in message


def test_a_token_that_was_stored_with_no_expiry_goes_on_working(api, runwell):
    with transaction() as connection:
        connection.execute(update(Token).values(expires_at=None))
    runwell.travel(days=4000)
    assert api("GET", "/runs")[0] == 200


def test_a_revoked_token_or_a_deactivated_members_is_refused(api, admin):
    grace = add_member("grace@example.com", "member")
    hers = api.as_member(grace)
    assert hers("GET", "/runs")[0] == api("GET", "/runs")[0] == 200
    set_active(admin, grace.id, False)
    revoke_api_token(admin, api_tokens(admin)[0].id, by=admin)
    assert hers("GET", "/runs")[0] == api("GET", "/runs")[0] == 401


def test_neither_a_session_nor_a_sign_in_link_is_a_token(client, admin):
    secret = one_time_link(admin, TokenPurpose.SIGN_IN).rpartition("/")[2]
    with client.session_transaction() as session:
        session["_user_id"] = signed_in = open_session(admin, "Firefox")
    assert client.get("/runs").status_code == 200
    for headers in ({}, *({"Authorization": f"Bearer {each}"} for each in (secret, signed_in))):
        assert client.get("/api/v1/runs", headers=headers).status_code == 401
