"""Text search over emails: the one place where the two databases need different SQL.

PostgreSQL has an index on an expression, and SQLite a full-text table that triggers keep in step.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    and_,
    cast,
    column,
    func,
    literal_column,
    select,
    table,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from models.database import db
from models.email import Email
from models.paging import unindexed
from models.settings import settings

_fts = table("email_words", column("rowid"), column("email_words"))
_INDEXED = func.array_to_tsvector(func.string_to_array(Email.words, literal_column("' '", Text)))
_SAMPLE = 300


def has_words(mailbox_id: int, words: Sequence[str]) -> ColumnElement[bool]:
    """Each begins a word of the email. They come from `search_words`."""
    # The newest mail soon yields a page with a common word, and only a rare one needs the index.
    # Neither database can tell the two apart, so a sample decides.
    has_all = and_(*((" " + Email.words).contains(f" {word}") for word in words))
    # PostgreSQL takes a bare LIKE for rare, and would read every email and then sort.
    as_read = unindexed(has_all)
    newest = select(Email.id).filter_by(mailbox_id=mailbox_id).order_by(Email.id.desc())
    sampled = select(func.count()).where(Email.id.in_(newest.limit(_SAMPLE)), as_read)
    is_common = db.session.execute(sampled).scalar_one() > _SAMPLE / 10
    # SQLite's index cuts a word at each vowel sign, and so may offer too many.
    return as_read if is_common else Email.id.in_(_from_the_index(words)) & as_read


def _from_the_index(words: Sequence[str]) -> Select[Any]:
    if settings().uses_sqlite:
        query = " ".join(f'"{word}"*' for word in words)
        return select(_fts.c.rowid).where(_fts.c.email_words.match(query))
    wanted = cast(" & ".join(f"'{word}':*" for word in words), TSQUERY)
    found = select(Email.id).where(_INDEXED.bool_op("@@")(wanted))
    return select(found.cte().prefix_with("MATERIALIZED"))


def is_in_models(name: str | None, *_: object) -> bool:
    """The models cannot describe the search index, so Alembic is told to leave it alone."""
    return not (name or "").startswith("email_words")
