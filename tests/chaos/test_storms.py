"""The short form of the chaos suite. `bin/bench chaos` is the long one."""

import pytest

from tests.support.chaos import disks
from tests.support.chaos.faults import fill, freeze, kill
from tests.support.chaos.site import LEASE_SECONDS
from tests.support.chaos.storm import Blow, plan, weather

SEED = 77  # its faults reach every part, and are soon over
PAST_A_LEASE = LEASE_SECONDS * 2


def assert_sound(report):
    print(report.logs)
    assert report.violations == {}
    assert report.counts["calls"]


def test_every_guarantee_holds_through_a_storm(database):
    blows = plan(SEED, database, 12)
    report = weather(blows, database, SEED)

    assert report.faults.total() == 12
    assert_sound(report)


def test_a_full_disk_gives_errors_and_no_damage_and_work_goes_on_when_space_returns(database):
    if not disks.kinds():
        pytest.skip("neither a tmpfs nor a limit on the size of files can be had")
    report = weather([Blow({"disk": fill}, "call", 0.5)], database, disk=disks.kinds()[0])

    assert report.counts["requests refused with 503"]
    assert_sound(report)


def test_without_the_delivery_key_an_input_that_is_sent_again_is_seen_to_start_twice():
    report = weather([Blow({}, "request", kinds=("card",) * 3)], "sqlite", without=["delivery-key"])

    assert "every_input_has_one_verdict_from_each_listener" in report.violations


def test_the_loss_of_each_safeguard_in_the_workers_breaks_a_rule_of_its_own():
    unnoticed = {
        "lease-token": "no_settled_step_repeats",
        "stable-key": "a_repeated_call_is_the_same_call",
        "last-line": "no_email_arrives_twice",
        "slots": "runs_under_a_limit_never_overlap",
    }
    # On a slow machine a blow can miss, or end before the takeover.
    for slowness in range(1, 6):
        blows = [
            Blow({"worker": freeze}, "call", PAST_A_LEASE * slowness, kinds=("entry",) * 6),
            Blow({"worker": kill, "other worker": kill}, "DOT", kinds=("letter",)),
        ]
        report = weather(blows, "postgresql", without=list(unnoticed), stuck_seconds=4 * slowness)
        unnoticed = {
            name: rule for name, rule in unnoticed.items() if rule not in report.violations
        }
        if not unnoticed:
            break

    assert unnoticed == {}
