import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.accounts.roles import add_role
from jobs.accounts.slugs import is_slug, name_for, slug_for
from jobs.flow.fields import NAME_PATTERN
from jobs.refusals import Invalid


@pytest.mark.parametrize(
    ("label", "slug", "name"),
    [
        ("Chase invoices (EU)", "chase-invoices-eu", "chase_invoices_eu"),
        ("Größe", "grosse", "grosse"),
        ("Łódź Ærø Đơn", "lodz-aero-don", "lodz_aero_don"),
        ("L’été", "lete", "lete"),
        ("Имя пользователя", "imya-polzovatelya", "имя_пользователя"),
        ("注文の処理", "zhuwennochuli", "注文の処理"),
        ("주문", "jumun", "주문"),
        ("ग्राहक का नाम", "grahk-ka-nam", "grahk_ka_nam"),
        ("2nd address", "2nd-address", "n2nd_address"),
        ("❤️ Party", "party", "party"),
        ("🎉", "tada", "tada"),
        ("?!", "", ""),
    ],
)
def test_a_label_in_any_script_gives_a_slug_and_a_name(label, slug, name):
    assert (slug_for(label), name_for(label)) == (slug, name)


@given(st.text(min_size=1, max_size=100))
def test_what_is_made_from_a_label_is_never_refused(label):
    slug, name = slug_for(label), name_for(label)
    assert not slug or is_slug(slug)
    assert not name or re.fullmatch(NAME_PATTERN, name)


def test_roles_that_only_sound_alike_are_two(admin):
    assert [add_role(admin, name, []).slug for name in ("买方", "卖方")] == ["maifang", "maifang-2"]
    with pytest.raises(Invalid, match="already"):
        add_role(admin, "卖方", [])
