"""The time and the memory that a series of calls shares."""

import time
from datetime import timedelta

from jobs.connectors.attempt import SMALL_BYTES, reserve_memory


class Budget:
    def __init__(self, timeout: timedelta) -> None:
        self.deadline = time.monotonic() + timeout.total_seconds()
        self.bytes_read = 0

    @property
    def time_left(self) -> timedelta:
        return timedelta(seconds=self.deadline - time.monotonic())

    def make_room(self, size: int) -> None:
        """For one more answer. The wait is not the service's fault, so it moves the deadline."""
        reserved = self.bytes_read if self.bytes_read > SMALL_BYTES else 0
        self.bytes_read += size
        if size and self.bytes_read > SMALL_BYTES:
            began = time.monotonic()
            reserve_memory(self.bytes_read - reserved)
            self.deadline += time.monotonic() - began
