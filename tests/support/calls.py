"""Calls made straight through the HTTP client, and a stand-in for the engine's side of them."""

import time
from datetime import timedelta

import pytest

from jobs.connectors.http.budget import Budget
from jobs.connectors.http.client import send
from jobs.connectors.http.messages import Request
from jobs.connectors.http.urls import read_url
from jobs.flow.failures import PermanentError, StepError, TemporaryError, UnsentError
from tests.support.remote import Reply

HANG_UP = Reply(raw=[])


def call(url, method="GET", seconds=10, **rest):
    return send(Request(method, read_url(url), **rest), Budget(timedelta(seconds=seconds)))


def failure(url, *arguments, **rest):
    with pytest.raises(StepError) as caught:
        call(url, *arguments, **rest)
    kind = next(k for k in (UnsentError, TemporaryError, PermanentError) if caught.errisinstance(k))
    return kind, caught.value.code


def redirect(location, status=302):
    return Reply(status, headers={"Location": location})


class Listener:
    def __init__(self, on_mark=lambda: None, wait=0):
        self.marks, self.reserved = [], []
        self._on_mark, self._wait = on_mark, wait

    def mark_leaving(self):
        self.marks.append(self._on_mark())

    def reserve_memory(self, size):
        self.reserved.append(size)
        time.sleep(self._wait)
