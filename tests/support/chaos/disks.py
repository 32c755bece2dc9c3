"""A disk that can be filled without filling the real one."""

import errno
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.chaos.machine import family

# Room for PostgreSQL's catalogues and a few segments of its log.
_MOUNT = ["mount", "-t", "tmpfs", "-o", "size=160m,mode=755", "tmpfs"]


class Tmpfs:
    def __init__(self, folder):
        self.folder = folder

    @contextmanager
    def full(self, writers):
        assert self.folder.is_mount()
        ballast = self.folder / "ballast"
        try:
            with ballast.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
        except OSError as error:
            assert error.errno == errno.ENOSPC
        try:
            yield
        finally:
            ballast.unlink()


class SizeLimit:
    """For where mounting is not permitted: the system refuses the writers' every write."""

    def __init__(self, folder):
        self.folder = folder

    @contextmanager
    def full(self, writers):
        _limit(writers(), "0")
        try:
            yield
        finally:
            _limit(writers(), "unlimited")


@cache
def kinds():
    """Those that this machine can have, best first."""
    with TemporaryDirectory() as folder:
        mounts = shutil.which("mount") and _succeeds(*_MOUNT, folder)
        if mounts:
            subprocess.run(["umount", folder], check=True)
    return [
        kind for kind, can in (("tmpfs", mounts), ("size-limit", shutil.which("prlimit"))) if can
    ]


@contextmanager
def small_disk(kind):
    with TemporaryDirectory(prefix="runwell-disk-") as name:
        (folder := Path(name)).chmod(0o755)
        if kind != "tmpfs":
            yield SizeLimit(folder)
            return
        subprocess.run([*_MOUNT, folder], check=True)
        try:
            yield Tmpfs(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def _limit(parents, size):
    def apply(pid, owner):
        _succeeds("prlimit", f"--pid={pid}", f"--fsize={size}:", user=owner)

    for parent in filter(family, parents):
        owner = Path(f"/proc/{parent}").stat().st_uid
        apply(parent, owner)  # first, since a child that is born meanwhile inherits it
        for child in family(parent)[1:]:
            apply(child, owner)


def _succeeds(*command, **options):
    return subprocess.run(command, capture_output=True, **options).returncode == 0
