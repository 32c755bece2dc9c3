"""The channels that are open and idle, shared by a process's threads.

urllib3's pools are bounded per host and hide whether a channel was reused. This one is bounded as
a whole, and leaves the client knowing whether a failed request can have been sent.
"""

import atexit
import os
import threading
import time

from jobs.connectors.http.channels import Channel
from jobs.connectors.http.urls import Origin
from models.settings import Settings, settings

# Load balancers and NATs forget a quiet connection from about a minute on, often without a word.
MAX_IDLE_SECONDS = 30


class Pool:
    def __init__(self) -> None:
        self._idle: list[tuple[Channel, float]] = []  # oldest first, each with its expiry
        self._lock = threading.Lock()
        self._settings: Settings | None = None

    def take(self, origin: Origin) -> Channel | None:
        if self._settings is not settings():  # the guard may no longer permit these
            self._settings = settings()
            self.close()
        while found := self._newest_to(origin):
            channel, expiry = found
            if time.monotonic() < expiry and channel.is_connected:
                return channel
            channel.close()
        return None

    def keep(self, channel: Channel) -> None:
        if channel.is_closed:
            return
        with self._lock:
            self._idle.append((channel, time.monotonic() + MAX_IDLE_SECONDS))
            # Enough for every thread to go back and forth between two hosts.
            if len(self._idle) > 2 * settings().worker_threads:
                self._idle.pop(0)[0].close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[0].close()

    def start_afresh(self) -> None:
        """A forked child shares its parent's sockets, and may have inherited the lock held."""
        self._lock = threading.Lock()
        self.close()

    def _newest_to(self, origin: Origin) -> tuple[Channel, float] | None:
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0].origin == origin:
                    return self._idle.pop(index)
        return None


pool = Pool()
atexit.register(pool.close)
os.register_at_fork(after_in_child=pool.start_afresh)
