def test_a_custom_role_grants_what_is_ticked_and_stays_while_someone_has_it(ada, visitor):
    added = ada.post("/admin/roles/new", {"name": "Auditor", "permissions": ["runs.view"]})
    assert "Auditor 0 members" in added.words
    assert 'value="runs.view" checked' in ada.get("/admin/roles/auditor/edit").text
    auditor = visitor("auditor")
    assert auditor.get("/runs").status_code == 200

    ada.post("/admin/roles/auditor/edit")
    assert auditor.get("/runs").status_code == 403
    assert "another role first" in ada.post("/admin/roles/auditor/delete").words
    ada.post(f"/admin/members/{auditor.member.id}/role", {"role": "member"})
    assert "Auditor" not in ada.post("/admin/roles/auditor/delete").words


def test_a_taken_name_keeps_what_was_ticked(ada):
    refused = ada.post("/admin/roles/new", {"name": "Admin", "permissions": ["runs.view"]})
    assert "already a role 'admin'" in refused.words
    assert 'value="runs.view" checked' in refused.text
    assert ada.get("/admin/roles/admin/edit").status_code == 409
