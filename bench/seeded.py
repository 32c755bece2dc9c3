"""A database with a long history in it, which can be kept from one measurement to the next."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from app import create_app
from jobs.accounts.members import add_member, find_member
from models.database import db
from models.member import Member
from models.migrations import migrate
from models.settings import settings
from tests.support.servers import PostgresServer

DATABASES = ("postgresql", "sqlite")


@contextmanager
def database_in(kind: str, keep: Path | None, name: str) -> Iterator[str]:
    """Its URL. With `keep`, it is the one of that name in that folder, and it stays there."""
    with ExitStack() as stack:
        folder = (keep or Path(stack.enter_context(TemporaryDirectory()))).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if kind == "sqlite":
            yield f"sqlite:///{folder / name}.sqlite3"
            return
        server = PostgresServer(fsync=True)
        if keep:
            fresh, kept = server.folder / "data", folder / f"{name}.postgresql"
            if kept.exists():
                shutil.rmtree(fresh)
            else:
                fresh.rename(kept)
            fresh.symlink_to(kept)
        yield stack.enter_context(server).url()


@contextmanager
def admin_of(url: str) -> Iterator[Member]:
    """Opens the database in this process, as the member whom `runwell_up` acts as."""
    with (
        TemporaryDirectory() as home,
        patch.dict(os.environ, DATABASE_URL=url, RUNWELL_HOME=home, REDIS_URL=""),
    ):
        settings.cache_clear()
        with create_app().app_context():
            migrate()
            yield find_member("admin@localhost") or add_member("admin@localhost", "admin")
            db.session.remove()
            db.engine.dispose()
    settings.cache_clear()
