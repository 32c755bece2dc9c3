"""Text search over emails: the one place where the two databases need different SQL.

PostgreSQL has an index on an expression, and SQLite a full-text table that triggers keep in step.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Text, cast, column, func, literal_column, select, table
from sqlalchemy.dialects.postgresql import TSQUERY

from models.database import db
from models.email import Email
from models.settings import settings

_fts = table("email_words", column("rowid"), column("email_words"))
_INDEXED = func.array_to_tsvector(func.string_to_array(Email.words, literal_column("' '", Text)))
_SAMPLE = 300


def has_words(mailbox_id: int, words: Sequence[str]) -> ColumnElement[bool]:
    """Each begins a word of the email. They hold only letters and digits."""
    if settings().uses_sqlite:
        query = " ".join(f'"{word}"*' for word in words)
        return Email.id.in_(select(_fts.c.rowid).where(_fts.c.email_words.match(query)))
    wanted = cast(" & ".join(f"'{word}':*" for word in words), TSQUERY)
    matches = _INDEXED.bool_op("@@")(wanted)
    # PostgreSQL cannot tell a common word, which the newest mail soon yields, from a rare one,
    # which needs the index. So a sample decides, and each query leaves it only the one way.
    unindexed = matches.is_(True)
    newest = select(Email.id).filter_by(mailbox_id=mailbox_id).order_by(Email.id.desc())
    sampled = select(func.count()).where(Email.id.in_(newest.limit(_SAMPLE)), unindexed)
    if db.session.execute(sampled).scalar_one() > _SAMPLE / 10:
        return unindexed
    return Email.id.in_(select(select(Email.id).where(matches).cte().prefix_with("MATERIALIZED")))


def is_in_models(name: str | None, *_: object) -> bool:
    """The models cannot describe the search index, so Alembic is told to leave it alone."""
    return not (name or "").startswith("email_words")
