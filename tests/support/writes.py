"""Shorthand for tests of writes that get no answer."""

from tests.support.driver import node, set_
from tests.support.remote import Reply
from tests.support.servers import eventually

READS_IT = set_(id="{{ data.n1.body.id }}")


def unanswered(remote, path="/pay", times=1, after=0):
    """A POST on which the service hangs up so many times, once `after` others have reached it."""

    def hang_up(request):
        eventually(lambda: len(remote.requests) > after)
        return Reply(raw=[])

    remote.answer(path, *[hang_up] * times, Reply(json={"id": 1}))
    return node("http", {"url": remote.url + path, "json": {"sum": 5}, "idempotent": False})


def side_by_side(**nodes):
    return {"name": "Both", "nodes": {"start": node("trigger.manual", next=list(nodes)), **nodes}}
