"""The HTTP status of each way in which a job says no."""

from jobs import refusals

_STATUSES: dict[type[refusals.Refusal], int] = {
    refusals.UnsupportedEncoding: 415,
    refusals.Unreadable: 400,
    refusals.Unauthenticated: 401,
    refusals.Forbidden: 403,
    refusals.NotFound: 404,
    refusals.Conflict: 409,
    refusals.TooLarge: 413,
    refusals.Invalid: 422,
    refusals.TooOften: 429,
    refusals.Unavailable: 503,
}


def status_of(refusal: refusals.Refusal) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(refusal, kind)), 400)
