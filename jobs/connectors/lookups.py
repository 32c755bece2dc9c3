from collections.abc import Iterator
from contextlib import contextmanager

from jobs.flow.failures import Outage
from models.database import is_away


@contextmanager
def before_sending() -> Iterator[None]:
    """Around what a call needs of the database first. An outage here has interrupted nothing."""
    try:
        yield
    except Exception as error:
        if is_away(error):
            raise Outage from None
        raise
