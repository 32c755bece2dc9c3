"""What `runwell worker`, `scheduler` and `up` are made of."""

import os
import socket
import time
from collections.abc import Callable
from functools import partial

from flask import Flask

from jobs.refusals import Conflict
from jobs.runtime.private_redis import HOW_TO_GET_REDIS, PrivateRedis, find_private_redis
from jobs.runtime.scheduler import keep_time
from jobs.runtime.stopping import stopping
from jobs.runtime.supervisor import Children, supervise
from jobs.runtime.web import serve
from jobs.runtime.worker import work_on_duties, work_on_mail, work_on_steps
from models.settings import override_settings, settings

LOOPBACK = "127.0.0.1"
# Covers a predecessor that was killed a moment ago and is still letting go of the port.
_PORT_PATIENCE_SECONDS = 3


def run_workers(app: Flask) -> None:
    supervise(app, _workers(app))


def run_everything(app: Flask, ready: Callable[[str], None]) -> None:
    """Calls `ready`, with a sentence on the Redis in use, once the web process is listening."""
    _require_free_port()
    children: Children = {
        "web": partial(serve, app, LOOPBACK),
        **_workers(app),
        "scheduler": keep_time,
    }
    if settings().redis_url:
        broker = "the one at REDIS_URL"
    elif private := find_private_redis():
        broker = f"a private {private.program}"
        override_settings(REDIS_URL=private.url)
        children = {name: partial(_after, private, main) for name, main in children.items()}
        children["redis"] = private.run
    else:
        broker = f"none, so workers poll the database and start a little later. {HOW_TO_GET_REDIS}"
        del children["scheduler"]

    def announce() -> None:
        while not (_is_listening() or stopping.is_set()):
            time.sleep(0.02)
        ready(broker)

    supervise(app, children, announce)


def _workers(app: Flask) -> Children:
    """Duties have a process of their own, so that no backlog or slow mailbox delays one."""
    steps = {f"steps-{n + 1}": partial(work_on_steps, app) for n in range(settings().step_workers)}
    return {**steps, "duties": partial(work_on_duties, app), "mail": partial(work_on_mail, app)}


def _after(redis: PrivateRedis, main: Callable[[], None]) -> None:
    redis.wait_until_up()
    main()


def _is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, settings().port)) == 0


def _require_free_port() -> None:
    deadline = time.monotonic() + _PORT_PATIENCE_SECONDS
    while True:
        try:
            return socket.create_server((LOOPBACK, settings().port)).close()
        except OSError as error:
            if time.monotonic() > deadline:
                cause = os.strerror(error.errno or 0).lower()
                message = f"Cannot use port {settings().port}: {cause}. Pick another with --port."
                raise Conflict("port_unavailable", message) from None
            time.sleep(0.1)
