"""Which release a database's tables are of, and how that stands to this one."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from models.settings import BadSettings

# Read from the files' names, since Alembic is slow to load. And read once, since an upgrade
# replaces those files under a process that is running.
REVISIONS = sorted(
    path.name.partition("_")[0]
    for path in (Path(__file__).parent / "migrations" / "versions").glob("[0-9]*.py")
)
NEWEST = REVISIONS[-1]


class WrongSchema(BadSettings):
    """They name a database that this release cannot use as it is."""


def revision_of(connection: Connection) -> str | None:
    """None for a database that has no tables yet."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def refuse_newer(revision: str | None) -> None:
    if revision and revision > NEWEST:
        raise WrongSchema(
            f"A newer release of Runwell has upgraded the database (to schema {revision}; this one "
            f"knows {NEWEST}). Run that release, or restore a backup from before the upgrade."
        )


def require_current(revision: str | None) -> None:
    refuse_newer(revision)
    if revision != NEWEST:
        state = "'s tables are of an older release" if revision else " has no tables yet"
        raise WrongSchema(f"The database{state}. Run `runwell migrate` first.")
