"""The calls that one step, poll or test makes on a connection: one deadline, a turn for each."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from jobs.connectors.http.budget import Budget
from jobs.connectors.http.client import send
from jobs.connectors.http.messages import USUAL_HEADERS, Request, Resend, Response
from jobs.connectors.http.urls import read_url, with_query
from jobs.connectors.rates import PATIENCE, take_turn
from jobs.flow.declaration import Context, Credentials
from jobs.flow.failures import TemporaryError
from models.values import dumps


class Session:
    def __init__(
        self, connection: Credentials, timeout: timedelta, *, patient: bool = False
    ) -> None:
        """A patient one has a thread to itself, and waits longer for its first turn too."""
        self.connection = connection
        self.budget = Budget(timeout)
        self._patient = patient

    @classmethod
    def of(cls, context: Context) -> "Session":
        assert context.connection
        return cls(context.connection, context.timeout)

    @property
    def time_left(self) -> timedelta:
        return self.budget.time_left

    def send(self, request: Request, turn: str = "") -> Response:
        """The answer, whatever its status. `turn` is the rate limit's key."""
        # Being sent away would lose what the earlier calls found, so later ones wait longer.
        spare = self.time_left / 2
        take_turn(self.connection, turn, spare if self._patient else min(spare, PATIENCE))
        self._patient = True
        return send(request, self.budget)


def json_request(
    method: str,
    url: str,
    *,
    token: str | None = None,
    query: Mapping[str, Any] | None = None,
    json: Any = None,
    resend: Resend = Resend.ALWAYS,
) -> Request:
    headers = USUAL_HEADERS | {"Accept": "application/json"}
    if json is not None:
        headers["Content-Type"] = "application/json; charset=utf-8"
    body = None if json is None else dumps(json).encode()
    secrets = {"Authorization": f"Bearer {token}"} if token else {}
    return Request(method, with_query(read_url(url), query or {}), headers, body, secrets, resend)


def json_in(response: Response) -> dict[str, Any]:
    """The body if it is a JSON object, as an error's often is not; else an empty one."""
    return value if isinstance(value := response.value(), dict) else {}


def unexpected(response: Response) -> TemporaryError:
    """For a success that is not what the service documents, such as a proxy's page."""
    kind = response.headers.get("content-type", "no Content-Type")[:60]
    return TemporaryError(
        "bad_response",
        f"{response.request.url.netloc} answered {response.status}, "
        f"but not with what its API gives ({kind}).",
        hint="Check the connection's address, and any proxy on the way.",
    )
