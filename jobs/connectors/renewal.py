"""An access token is renewed once, however many threads and workers need it."""

import time
from collections.abc import Callable
from datetime import timedelta

from jobs.connectors.locks import try_to_lock
from jobs.connectors.token_endpoint import TIMEOUT
from jobs.flow.failures import UnsentError

_POLL_SECONDS = 0.1
# Time to store the token after the provider's last moment. A refresh token may be good only once.
_TO_KEEP_IT = timedelta(seconds=10)


def shared_token(
    name: tuple[str, int],
    kept: Callable[[], str | None],
    renew: Callable[[timedelta], str],
    refused: str | None,
    patience: timedelta,
) -> str:
    """`kept` gives the stored token while it is good. `renew` takes a timeout, and stores one."""
    deadline = time.monotonic() + patience.total_seconds()

    def usable() -> str | None:
        return None if (token := kept()) == refused else token

    while not (token := usable()):
        timeout = min(timedelta(seconds=deadline - time.monotonic()), TIMEOUT)
        if timeout <= timedelta():
            raise UnsentError("timeout", "No access token was obtained in time.")
        if held := try_to_lock(*name, lasting=timeout + _TO_KEEP_IT):
            try:
                return usable() or renew(timeout)
            finally:
                held.release()
        time.sleep(_POLL_SECONDS)
    return token
