import re

LINK = re.compile(r"/set-password/[\w-]+")


def test_an_invitation_shows_its_link_once_and_a_new_link_replaces_it(ada, visitor):
    grace = {"email": "grace@example.com", "role": "builder"}
    invited = ada.post("/admin/members", grace)
    assert not LINK.search(ada.get("/admin/members").text)
    assert "already has an account" in ada.post("/admin/members", grace).words
    renewed = ada.post(re.search(r"/admin/members/\d+/password-link", invited.text)[0])
    assert visitor().get(LINK.search(invited.text)[0]).status_code == 404
    assert visitor().get(LINK.search(renewed.text)[0]).status_code == 200


def test_a_new_role_and_deactivation_take_effect_at_once(ada, visitor):
    grace = visitor("member")
    address = f"/admin/members/{grace.member.id}"
    assert not {"Connections", "Admin", "New"} & set(grace.get("/workflows").words.split())
    ada.post(f"{address}/role", {"role": "builder"})
    assert grace.get("/connections").status_code == 200
    assert "Deactivated" in ada.post(f"{address}/deactivate").words
    assert grace.get("/connections").path == "/sign-in"
    assert "Deactivated" not in ada.post(f"{address}/reactivate").words


def test_the_last_admin_is_told_why_they_cannot_step_down(ada, admin):
    answer = ada.post(f"/admin/members/{admin.id}/role", {"role": "member"})
    assert "This is the only admin" in answer.words
