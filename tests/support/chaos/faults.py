"""What goes wrong. Each fault lasts for its `with` block, and is then mended."""

import signal
from contextlib import contextmanager

from tests.support.chaos import neighbours
from tests.support.chaos.machine import family, freeze_family, kill_family, send
from tests.support.servers import eventually


@contextmanager
def kill(site, target, pid):
    site.machines[target].kill()
    yield
    site.machines[target].start()


@contextmanager
def kill_one(site, target, pid):
    """Its supervisor replaces it."""
    send(signal.SIGKILL, [pid])
    yield


@contextmanager
def restart(site, target, pid):
    """A deployment: SIGTERM, and SIGKILL for what is still there when the block ends."""
    send(signal.SIGTERM, family(site.machines[target].pid))
    yield
    site.machines[target].kill()
    site.machines[target].start()


@contextmanager
def freeze(site, target, pid):
    servers = {"redis": site.redis, "postgresql": site.postgres}
    frozen = freeze_family((site.machines.get(target) or servers[target].process).pid)
    try:
        yield
    finally:
        send(signal.SIGCONT, frozen)


@contextmanager
def empty(site, target, pid):
    with site.redis.client() as client:
        client.flushall()
    yield


@contextmanager
def crash(site, target, pid):
    server = site.redis if target == "redis" else site.postgres
    kill_family(server.process.pid)
    server.process.wait()
    yield
    server.start()


@contextmanager
def silence(site, target, pid):
    """Its connections stay open and carry nothing, for good. Afterwards new ones work."""
    site.relays[target].go_silent()
    yield
    site.relays[target].resume()


def _neighbour(slug):
    @contextmanager
    def start(site, target, pid):
        site.senders.start_neighbour(slug)
        yield

    start.__name__ = slug
    return start


NEIGHBOURS = {slug: _neighbour(slug) for slug in neighbours.RUNS}


@contextmanager
def fill(site, target, pid):
    with site.disk.full(site.writers):
        yield
    if site.postgres:  # it stops for good when it cannot write its log, nor then recover
        eventually(
            lambda: site.postgres.process.poll() is not None or site.postgres._answers(), 120
        )
        if site.postgres.process.poll() is not None:
            site.postgres.start()


_OF_A_WORKER = (kill, kill, kill_one, kill_one, freeze, freeze, restart)
# By target. "worker" is the one whose call is being held, if there is one.
FAULTS = {
    "worker": _OF_A_WORKER,
    "other worker": _OF_A_WORKER,
    "web": (kill, kill_one, freeze, restart),
    "scheduler": (kill, freeze),
    "redis": (empty, empty, crash, crash, freeze, silence, silence),
    "postgresql": (crash, crash, crash, freeze, silence, silence),
    "receiver": (silence,),
    "neighbour": tuple(NEIGHBOURS.values()),
}
