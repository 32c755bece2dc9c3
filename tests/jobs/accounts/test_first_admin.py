import pytest

from jobs.accounts.first_admin import claim_account, first_sign_in_link
from jobs.accounts.tokens import use_link
from jobs.refusals import Conflict
from models.token import TokenPurpose


def test_a_new_instance_offers_a_link_until_its_admin_is_claimed(app):
    first_sign_in_link()
    member = use_link(first_sign_in_link().rpartition("/")[2], TokenPurpose.SIGN_IN)
    claim_account(member, email="ada@example.com", name="Ada", password="long enough to pass")
    assert (member.role, first_sign_in_link()) == ("admin", None)
    with pytest.raises(Conflict):
        claim_account(member, email="eve@example.org", name="Eve", password="another long one")


def test_an_instance_with_members_offers_none(admin):
    assert first_sign_in_link() is None
