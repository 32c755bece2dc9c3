from collections import Counter

from sqlalchemy import select

from jobs.engine.history import RunFilter, list_runs
from jobs.workflows.demo import load_demo, remove_demo
from jobs.workflows.drafts import save_draft
from jobs.workflows.library import get_workflow, list_workflows
from models.database import db
from models.tables import metadata


def test_the_demo_loads_once_and_its_runs_end_as_they_are_meant_to(runwell, admin):
    load_demo()
    load_demo()
    runwell.work()
    db.session.rollback()
    runs = list_runs(admin, RunFilter()).items
    assert Counter((run.workflow.slug, run.status) for run in runs) == {
        ("check-an-expense", "succeeded"): 3,
        ("check-an-expense", "failed"): 1,
        ("forward-a-webhook", "succeeded"): 1,
        ("triage-github-issues", "succeeded"): 3,
    }
    [failed] = (run for run in runs if run.error)
    assert "needs a receipt" in failed.error["message"]


def test_removing_it_leaves_no_rows_and_it_does_not_come_back(runwell, admin):
    load_demo()
    runwell.work()
    remove_demo(admin)
    load_demo()
    tables = metadata.tables.items()
    filled = {name for name, table in tables if db.session.execute(select(table)).first()}
    assert filled == {"organisations", "members"}


def test_an_example_that_was_edited_stays(admin):
    load_demo()
    save_draft(admin, "check-an-expense", get_workflow(admin, "check-an-expense").draft + "# mine")
    remove_demo(admin)
    assert [workflow.slug for workflow in list_workflows(admin).items] == ["check-an-expense"]
    assert len(list_runs(admin, RunFilter()).items) == 4
