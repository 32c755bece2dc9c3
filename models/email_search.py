"""Text search over emails: the one place where the two databases need different SQL.

PostgreSQL has an index on an expression, and SQLite a full-text table that triggers keep in step.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Text, column, func, literal_column, select, table

from models.email import Email
from models.settings import settings

_fts = table("email_words", column("rowid"), column("email_words"))


def has_words(words: Sequence[str]) -> ColumnElement[bool]:
    """Each begins a word of the email. They hold only letters and digits."""
    if settings().uses_sqlite:
        query = " ".join(f'"{word}"*' for word in words)
        return Email.id.in_(select(_fts.c.rowid).where(_fts.c.email_words.match(query)))
    simple = literal_column("'simple'", Text)
    wanted = func.to_tsquery(simple, " & ".join(f"'{word}':*" for word in words))
    return func.to_tsvector(simple, Email.words).bool_op("@@")(wanted)


def is_in_models(name: str | None, *_: object) -> bool:
    """The models cannot describe the search index, so Alembic is told to leave it alone."""
    return not (name or "").startswith("email_words")
