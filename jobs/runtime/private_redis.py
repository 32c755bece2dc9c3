"""A Redis of Runwell's own, for when `REDIS_URL` names none. It stores nothing on disk."""

import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from jobs.runtime.stopping import pause, stop_on_signals, stopping

HOW_TO_GET_REDIS = "Install one with 'apt install redis-server' or 'brew install redis'."


@dataclass(frozen=True, slots=True)
class PrivateRedis:
    program: str
    folder: Path

    @property
    def socket(self) -> Path:
        return self.folder / "redis.sock"

    @property
    def url(self) -> str:
        return f"unix://{self.socket}"

    def run(self) -> None:
        stop_on_signals()
        self.folder.mkdir(mode=0o700, exist_ok=True)
        command = [self.program, "--port", "0", "--unixsocket", str(self.socket), "--save", ""]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL) as server:
            while server.poll() is None and not stopping.is_set():
                pause(0.2)
            server.terminate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + 2
        while not self.socket.exists() and time.monotonic() < deadline:
            time.sleep(0.01)


def find_private_redis() -> PrivateRedis | None:
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    # Not under RUNWELL_HOME: a socket's path can be only about 100 bytes long.
    return PrivateRedis(program, Path(tempfile.mkdtemp(prefix="runwell-"))) if program else None
