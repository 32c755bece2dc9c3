from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from jobs.accounts.members import active_members, add_member, assign_role, set_active
from jobs.accounts.passwords import authenticate, set_password
from jobs.accounts.roles import add_role, remove_role
from jobs.accounts.sessions import open_session, sessions_of
from jobs.refusals import Conflict, Forbidden, Invalid, Unauthenticated
from models.database import db
from models.member import Member
from models.role import Permission

PASSWORD = "long enough to pass"


def test_the_last_admin_can_step_down_only_once_there_is_another(admin):
    add_member("eve@example.org", "admin", "other")
    with pytest.raises(Conflict, match="only admin"):
        assign_role(admin, admin.id, "builder")
    with pytest.raises(Conflict, match="only admin"):
        set_active(admin, admin.id, False)
    add_member("grace@example.com", "admin")
    assign_role(admin, admin.id, "builder")
    assert not admin.can(Permission.MANAGE_MEMBERS)


def test_two_admins_cannot_demote_each_other_at_once(app, admin):
    ids, together = [admin.id, add_member("grace@example.com", "admin").id], Barrier(2, timeout=10)

    def demote(own_id, other_id):
        with app.app_context():
            acting = db.session.get_one(Member, own_id)
            together.wait()
            assign_role(acting, other_id, "member")

    with ThreadPoolExecutor(2) as pool:
        attempts = [pool.submit(demote, *pair) for pair in (ids, ids[::-1])]
    [refusal] = filter(None, (attempt.exception() for attempt in attempts))
    assert isinstance(refusal, Conflict | Forbidden)
    db.session.rollback()
    assert sorted(each.role for each in active_members(admin.organisation_id)) == [
        "admin",
        "member",
    ]


def test_deactivation_ends_sessions_and_sign_in_until_it_is_undone(admin):
    grace = add_member("grace@example.com", "builder")
    set_password(grace, PASSWORD)
    open_session(grace, "Firefox")
    set_active(admin, grace.id, False)
    assert not sessions_of(grace) and not grace.can(Permission.VIEW_RUNS)
    with pytest.raises(Unauthenticated):
        authenticate(grace.email, PASSWORD)
    set_active(admin, grace.id, True)
    assert authenticate(" GRACE@example.com", PASSWORD) == grace


@pytest.mark.parametrize("email", ["ADA@example.com", "nobody", "a\0@b", "a@b, c@d"])
def test_an_address_must_be_one_and_be_free(admin, email):
    with pytest.raises(Invalid) as refused:
        add_member(email, "member")
    assert refused.value.field == "email"


def test_a_role_of_ones_own_grants_its_permissions_in_its_organisation_only(admin):
    add_role(admin, "Auditor", [Permission.VIEW_RUNS])
    auditor = add_member("grace@example.com", "auditor")
    assert [each for each in Permission if auditor.can(each)] == [Permission.VIEW_RUNS]
    with pytest.raises(Invalid, match="no role"):
        add_member("eve@example.org", "auditor", "other")
    with pytest.raises(Conflict, match="another role first"):
        remove_role(admin, "auditor")
