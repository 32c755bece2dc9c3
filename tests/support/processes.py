"""Runs the real `runwell` command, in the environment that the test has set."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.servers import eventually

ROOT = Path(__file__).parents[2]


class Process:
    """One command with its children, in a process group of their own."""

    def __init__(
        self, arguments: list[str], log: Path, module: str = "app", **environment: str
    ) -> None:
        self._log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(
                [sys.executable, "-m", module, *arguments],
                cwd=ROOT,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        return self._log.read_text()

    def wait_for_output(self, text: str) -> str:
        eventually(lambda: text in self.output or self.popen.poll() is not None)
        assert text in self.output, self.output
        return self.output

    def signal_all(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self) -> None:
        self.signal_all(signal.SIGKILL)
        self.popen.wait()

    def living(self) -> list[int]:
        """The ids of the group's processes."""
        listed = subprocess.check_output(["ps", "-A", "-o", "pid=,pgid=,stat="], text=True)
        rows = (line.split() for line in listed.splitlines())
        return [
            int(pid)
            for pid, group, state in rows
            if int(group) == self.popen.pid and state[0] != "Z"
        ]
