from contextlib import contextmanager, suppress
from itertools import count

import pytest
from sqlalchemy.exc import OperationalError

from jobs.mail import delivering
from models.database import transaction
from tests.support.driver import chain
from tests.support.post import send

BEFORE_THE_DOT, AFTER_THE_ANSWER = 2, 3  # of a sending's transactions


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("failing", [BEFORE_THE_DOT, AFTER_THE_ANSWER])
def test_a_worker_that_knows_what_became_of_a_message_leaves_no_doubt(
    runwell, post, smtp, monkeypatch, failing, is_committed
):
    post.connect(smtp=smtp.settings())
    runwell.run(chain(send()))
    numbers = count(1)

    @contextmanager
    def unsteady():
        fails = next(numbers) == failing
        away = OperationalError(None, None, Exception("The server closed the connection."))
        with transaction() as connection:
            yield connection
            if fails and not is_committed:
                raise away
        if fails:
            raise away

    monkeypatch.setattr(delivering, "transaction", unsteady)
    monkeypatch.setattr(delivering, "_AWAY_PAUSE_SECONDS", 0)
    with suppress(OperationalError):
        post.send_due()
    runwell.travel(minutes=1)
    delivering.recover_lapsed()
    post.send_due()

    assert (post.statuses(), len(smtp.messages)) == (["sent"], 1)
