"""The web process: gunicorn, around an app that is already loaded."""

import signal
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from gunicorn.app.base import BaseApplication

from jobs.runtime.logs import adopt_gunicorns_log
from jobs.runtime.watch import keep_watch
from models.settings import settings

# Far more than there are database connections: webhooks that arrive together share one.
_THREADS = 32
# A sender that has been silent this long has gone, and would otherwise keep its thread for good.
_SILENCE_SECONDS = 60


def serve(app: Flask, host: str) -> None:
    options = {
        "bind": f"{host}:{settings().port}",
        "workers": settings().web_processes,
        "worker_class": "gthread",
        "threads": _THREADS,
        "graceful_timeout": 10,
        "on_starting": adopt_gunicorns_log,
        "loglevel": "warning",
        "control_socket_disable": True,
        "post_worker_init": lambda worker: _begin(app),
    }
    _Gunicorn(app, options).run()


def _begin(app: Flask) -> None:
    # Ctrl-C reaches the workers twice, directly and from their parent, and that can hang them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    keep_watch(app)  # here too, so that someone is told when every worker is dead


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self._app = app
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        return self._answer

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ.get("CONTENT_LENGTH"):
            # Gunicorn passes off a body that was cut short as whole. Without this, Werkzeug counts.
            del environ["wsgi.input_terminated"]
        if environ["REQUEST_METHOD"] != "GET":  # for a download it would bound the whole transfer
            environ["gunicorn.socket"].settimeout(_SILENCE_SECONDS)
        return self._app(environ, start_response)
