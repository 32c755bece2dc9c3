"""While the database is away every lease lapses, though its holder lives and has its result.

So a process that has seen an outage takes nothing over until the holders have had time to return.
"""

from datetime import datetime, timedelta

from models import clock

# A worker tries the database every two seconds at least: once for us to notice, once for them.
_GRACE = timedelta(seconds=5)

_seen_at: datetime | None = None


def note_outage() -> None:
    global _seen_at
    _seen_at = clock.now()


def may_take_over() -> bool:
    return _seen_at is None or not _seen_at <= clock.now() < _seen_at + _GRACE
