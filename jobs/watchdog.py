"""Lets a supervisor tell a child process that is working from one that is alive but stuck."""

import mmap
import time
from threading import current_thread, main_thread

from models.database import on_slow_statement

# Longer than a main loop waits for a database or a Redis that has gone silent.
STUCK_SECONDS = 60


class Watchdog:
    """One child's deadline, in memory that stays shared with its supervisor across the fork."""

    def __init__(self) -> None:
        self._deadline = memoryview(mmap.mmap(-1, 8)).cast("d")
        self.reset(STUCK_SECONDS)

    def reset(self, seconds: float) -> None:
        self._deadline[0] = time.monotonic() + seconds

    def extend(self, seconds: float) -> None:
        self._deadline[0] += seconds

    def has_expired(self, now: float) -> bool:
        return now > self._deadline[0]

    def adopt(self) -> None:
        """Called in the child, whose check-ins go to this watchdog from then on."""
        global _watchdog
        _watchdog = self
        on_slow_statement.append(self._excuse)

    def _excuse(self, seconds: float) -> None:
        """A main loop is not stuck while the database works on its statement."""
        if current_thread() is main_thread():
            self.extend(seconds)


_watchdog: Watchdog | None = None


def check_in(within: float | None = None) -> None:
    """A main loop's promise to call again `within` seconds, or else be killed and replaced.

    It costs one write to memory, and does nothing in a process that has no supervisor.
    """
    if _watchdog:
        _watchdog.reset(within or STUCK_SECONDS)
