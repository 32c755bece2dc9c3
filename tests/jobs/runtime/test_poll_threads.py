"""The real mail worker, between the Airtable stand-in and PostgreSQL."""

from threading import Event

import pytest

from models.run import Run
from tests.support.airtable import BASE, Airtable
from tests.support.driver import chain, node, set_
from tests.support.polls import OwnDatabase, stored
from tests.support.servers import eventually


@pytest.mark.parametrize("database", ["postgresql"])
def test_a_stuck_source_delays_no_other_and_a_killed_poll_is_taken_over(
    runwell, postgres, spawn, configure
):
    configure(LEASE_SECONDS="2", WORKER_PROCESSES="1")
    stuck, freed = Event(), Event()

    def hang(reply):
        stuck.set()
        freed.wait()
        return reply

    with Airtable() as airtable, OwnDatabase(postgres) as own:
        own.create_outbox()
        runwell.connect("shop", **own.settings(outbox_table="runwell_outbox"))
        runwell.connect("base", **airtable.settings())
        table = {"connection": "base", "base": BASE, "table": airtable.table}
        runwell.publish(chain(set_(a=1), trigger=node("trigger.airtable", table)))
        paid = node("trigger.record", {"when": "event", "event": "paid"})
        runwell.publish(chain(set_(a=1), trigger=paid), "paid")
        added = [airtable.add(Number=str(number)) for number in range(101)]
        airtable.coming = [None, None, None, hang]
        worker = spawn("worker")
        assert stuck.wait(60)
        own.run("INSERT INTO runwell_outbox (event) VALUES ('paid')")
        eventually(lambda: stored(Run, trigger_kind="record", status="succeeded"))
        assert len(airtable.requests) == 4  # its lease was kept meanwhile
        worker.kill()
        freed.set()
        spawn("worker")
        eventually(lambda: len(stored(Run, status="succeeded")) == 102, 60)

    polled = stored(Run, trigger_kind="airtable")
    assert sorted(run.event.payload["item"]["id"] for run in polled) == added
