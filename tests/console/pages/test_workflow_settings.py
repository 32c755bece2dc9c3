import pytest

from jobs.workflows.drafts import save_draft
from jobs.workflows.library import get_workflow
from models.database import db

pytestmark = pytest.mark.parametrize("database", ["sqlite"])

SETTINGS = "/workflows/flow/settings"
SOURCE = "name: Flow\nkeep_runs: 30d\nnodes:\n  # Kept.\n  start:\n    type: trigger.manual\n"
TYPED = {
    "name": "Orders",
    "description": "",
    "title": "Order {{ trigger.input.n }}",
    "keep_runs": "",
}


def draft(admin):
    db.session.rollback()
    return get_workflow(admin, "flow").draft


def test_a_workflow_is_renamed_and_its_runs_titled_with_no_yaml(ada, admin):
    revision = save_draft(admin, "flow", SOURCE)[0].draft_revision
    assert 'value="30d"' in ada.get(SETTINGS).text
    assert "Saved in the draft" in ada.post(SETTINGS, TYPED | {"revision": revision}).words
    assert draft(admin).startswith("name: Orders\ntitle: ")
    assert ("# Kept." in draft(admin), "keep_runs" in draft(admin)) == (True, False)


def test_a_faulty_or_outdated_form_changes_nothing(ada, admin):
    revision = save_draft(admin, "flow", SOURCE)[0].draft_revision
    for wrong in ({"keep_runs": "a while"}, {"title": "{{"}, {"name": " "}, {"revision": 99}):
        assert ada.post(SETTINGS, TYPED | {"revision": revision} | wrong).status_code == 422
    assert draft(admin) == SOURCE
