"""Lets a supervisor tell a child process that is working from one that is alive but stuck."""

import mmap
import time

# Longer than a main loop waits for a database or a Redis that has gone silent.
_DEFAULT_SECONDS = 60.0


class Watchdog:
    """One child's deadline, in memory that stays shared with its supervisor across the fork."""

    def __init__(self) -> None:
        self._deadline = memoryview(mmap.mmap(-1, 8)).cast("d")
        self.reset(_DEFAULT_SECONDS)

    def reset(self, seconds: float) -> None:
        self._deadline[0] = time.monotonic() + seconds

    def has_expired(self) -> bool:
        return time.monotonic() > self._deadline[0]

    def adopt(self) -> None:
        """Called in the child, whose check-ins go to this watchdog from then on."""
        global _watchdog
        _watchdog = self


_watchdog: Watchdog | None = None


def check_in(within: float = _DEFAULT_SECONDS) -> None:
    """A main loop's promise to call again `within` seconds, or else be killed and replaced.

    It costs one write to memory, and does nothing in a process that has no supervisor.
    """
    if _watchdog:
        _watchdog.reset(within)
