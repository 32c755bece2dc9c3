from collections import Counter

import pytest
from sqlalchemy import select

from jobs.accounts.members import add_member
from models.database import db
from models.tables import runs, steps
from tests.support.driver import Driver, chain, set_
from tests.support.hand import Hand


def slugs(claims):
    return [claim.program.slug for claim in claims]


@pytest.fixture
def busy(runwell):
    """A workflow with a backlog, and a quiet one beside it."""
    for slug in ("busy", "quiet"):
        runwell.publish(chain(set_(), set_(), set_()), slug)
    return runwell.start_many([{}] * 200, "busy")


def test_a_run_behind_another_workflows_backlog_gets_the_first_free_slot(runwell, busy):
    worker = Hand()
    held = worker.claim(room=10)
    runwell.start(slug="quiet")

    assert slugs(worker.finish(held[0], room=1)) == ["quiet"]
    assert runwell.statuses(held[0].run.id)["n2"] == "queued"


def test_workflows_with_backlogs_share_the_slots(runwell, busy):
    runwell.start_many([{}] * 200, "quiet")
    assert Counter(slugs(Hand().claim(room=64))) == {"busy": 32, "quiet": 32}


def test_slots_that_one_workflow_does_not_need_go_to_another(runwell, busy):
    runwell.start(slug="quiet")
    assert Counter(slugs(Hand().claim(room=64))) == {"busy": 63, "quiet": 1}


def test_a_successor_is_written_already_claimed(runwell, busy):
    worker = Hand()
    [first] = worker.claim(room=1)
    [second] = worker.finish(first, room=1)

    step = runwell.steps(first.run.id)["n2"]
    assert (second.key, step.status, step.lease) == ((first.run.id, "n2"), "running", second.lease)


def test_a_run_under_way_goes_ahead_of_newer_ones(runwell):
    runwell.publish(chain(set_(), set_()))
    older = runwell.start()
    worker = Hand()
    held = worker.claim()
    runwell.start()
    worker.finish(*held, room=0)

    assert [claim.key for claim in worker.claim(room=1)] == [(older, "n2")]


@pytest.mark.parametrize("database", ["postgresql"])
def test_a_claim_waits_for_no_lock(runwell):
    runwell.publish(chain(set_()))
    locked_step, locked_run = runwell.start_many([{}, {}])
    with db.engine.begin() as other:
        other.execute(select(steps).filter_by(run_id=locked_step).with_for_update())
        other.execute(select(runs).filter_by(id=locked_run).with_for_update())

        assert [claim.run.id for claim in Hand().claim()] == [locked_run]


def test_organisations_share_the_slots_however_many_workflows_each_has(runwell, busy):
    runwell.start_many([{}] * 200, "quiet")
    other = Driver(add_member("eve@example.com", "admin", "other"))
    other.publish(chain(set_()), "theirs")
    other.start_many([{}] * 200, "theirs")
    worker = Hand()

    taken = Counter(slug for _ in range(12) for slug in slugs(worker.claim(room=1)))
    assert taken == {"theirs": 6, "busy": 3, "quiet": 3}


def test_a_persons_run_passes_its_own_workflows_backlog_at_every_step(runwell, busy):
    worker = Hand()
    first, second, *_ = worker.claim(room=10)
    mine = runwell.start(slug="busy")

    [claimed] = worker.finish(first, room=1)
    assert claimed.key == (mine, "n1")
    assert [claim.key for claim in worker.finish(second, claimed, room=1)] == [(mine, "n2")]


def test_a_script_that_starts_runs_one_by_one_starves_no_other_workflow(runwell, busy):
    for _ in range(20):
        runwell.start(slug="quiet")
    assert Counter(slugs(Hand().claim(room=16))) == {"busy": 8, "quiet": 8}
