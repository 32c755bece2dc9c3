"""Keeps child processes alive until it is told to stop, then stops them all."""

import gc
import logging
import os
import time
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.process import BaseProcess

from flask import Flask
from sqlalchemy.orm import configure_mappers

from jobs.engine.shift import GRACE_SECONDS
from jobs.runtime.stopping import pause, stop_on_signals, stop_when_orphaned, stopping
from models.database import db

log = logging.getLogger(__name__)

Children = dict[str, Callable[[], None]]

# Also the pace at which a child that dies at once is started again.
_WATCH_SECONDS = 0.25
_STOP_SECONDS = GRACE_SECONDS + 5


def supervise(app: Flask, children: Children, started: Callable[[], None] = lambda: None) -> None:
    stop_on_signals()
    # Children are forked, so they start at once and share the loaded code, but no connection.
    with app.app_context():
        db.engine.dispose()
    configure_mappers()
    gc.freeze()
    running = {name: _start(app, name, main) for name, main in children.items()}
    try:
        started()
        while not stopping.is_set():
            for name, process in running.items():
                if not process.is_alive() and not stopping.is_set():
                    log.warning("%s exited with status %s: restarting.", name, process.exitcode)
                    running[name] = _start(app, name, children[name])
            pause(_WATCH_SECONDS)
    finally:
        _stop(list(running.values()))


def _start(app: Flask, name: str, main: Callable[[], None]) -> BaseProcess:
    arguments = (app, main, os.getpid())
    process = get_context("fork").Process(target=_be_child, args=arguments, name=name)
    process.start()
    return process


def _be_child(app: Flask, main: Callable[[], None], parent_pid: int) -> None:
    stop_when_orphaned(parent_pid)
    with app.app_context():
        main()
    # A step that outlasted the grace period is still on its thread, and must not hold the exit up.
    os._exit(0)


def _stop(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
