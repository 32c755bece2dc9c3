def test_a_member_is_invited_changed_and_listed(api):
    status, invited = api("POST", "/members", {"email": " Grace@Example.com"})
    assert (status, invited["email"], invited["role"]) == (201, "grace@example.com", "member")
    assert "/set-password/" in invited["link"]
    _, changed = api("PATCH", f"/members/{invited['id']}", {"role": "builder", "active": False})
    assert (changed["role"], changed["active"]) == ("builder", False)
    first = api.get("/members?limit=1")
    second = api.get(f"/members?limit=1&cursor={first['next']}")
    assert first["items"] == [changed]
    assert (second["items"][0]["email"], second["next"]) == ("ada@example.com", None)


def test_a_refused_change_changes_nothing(api, admin):
    path, before = f"/members/{admin.id}", api.get("/members")
    assert api.refusal("PATCH", path, {"active": False})[:2] == (409, "last_admin")
    assert api.refusal("PATCH", path, {"role": "amdin"})[:2] == (422, "unknown_role")
    assert api("PATCH", path, {})[0] == 422
    assert api.refusal("POST", "/members", {"email": "ADA@example.com"})[1] == "email_taken"
    assert api.get("/members") == before
