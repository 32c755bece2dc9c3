import time

import pytest

from jobs.connectors.attempt import reporting_to
from jobs.connectors.http import transfer
from jobs.connectors.http.messages import Resend
from jobs.flow.failures import TemporaryError, UnsentError
from tests.support.calls import HANG_UP, Listener, call, failure, redirect
from tests.support.remote import Reply

WRITE = {"method": "POST", "body": b"pay", "resend": Resend.IF_FAILED}


@pytest.fixture(autouse=True)
def recent(monkeypatch):
    """Sets how long a connection counts as just used. By default, longer than any test."""

    def recent(seconds):
        monkeypatch.setattr(transfer, "RECENT_SECONDS", seconds)

    recent(60)
    return recent


@pytest.fixture(params=["new connection", "reused connection"])
def server(request, either):
    if request.param == "reused connection":
        call(f"{either.url}/warm")
        either.requests.clear()
    return either


@pytest.mark.parametrize("body", [b"pay", None])
def test_a_write_is_not_resent_when_its_reused_connection_dies(either, body):
    either.answer("/", Reply(), HANG_UP, Reply())
    call(either.url)
    assert failure(either.url, **WRITE | {"body": body}) == (TemporaryError, "connection_lost")
    first, second = either.requests
    assert first.client_port == second.client_port


def test_a_write_does_not_use_a_connection_that_has_been_quiet(remote, recent):
    call(remote.url)
    recent(0)
    call(remote.url, **WRITE | {"marks_leaving": False})
    assert len({request.client_port for request in remote.requests}) == 2


def test_a_write_is_marked_once_and_before_any_of_it_is_sent(server):
    server.answer("/", redirect("/moved", 307))
    with reporting_to(listener := Listener(lambda: time.sleep(0.05) or len(server.requests))):
        call(server.url, **WRITE)
    assert (listener.marks, len(server.requests)) == ([0], 2)


def test_nothing_is_sent_if_the_mark_is_refused(server):
    with reporting_to(Listener(lambda: 1 / 0)), pytest.raises(ZeroDivisionError):
        call(server.url, **WRITE)
    assert not server.requests


def test_what_may_be_repeated_or_could_not_connect_is_not_marked(remote, closed_url):
    with reporting_to(listener := Listener()):
        call(remote.url, "POST")
        call(remote.url, **WRITE | {"marks_leaving": False})
        assert failure(closed_url, **WRITE) == (UnsentError, "connection_failed")
    assert not listener.marks


def test_a_connection_that_closes_during_a_slow_mark_costs_nothing(server, recent):
    def slowly():
        recent(0.01)
        time.sleep(0.1)
        server.hang_up()

    with reporting_to(listener := Listener(slowly)):
        assert call(server.url, **WRITE).status == 200
    assert (len(listener.marks), len(server.requests)) == (1, 1)


def test_a_write_whose_time_ran_out_during_the_mark_is_unsent(server):
    with reporting_to(Listener(lambda: time.sleep(0.3))):
        assert failure(server.url, seconds=0.25, **WRITE) == (UnsentError, "timeout")
    assert not server.requests
