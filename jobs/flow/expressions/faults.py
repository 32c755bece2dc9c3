"""What can go wrong with an expression, when it is compiled and when it runs."""

from jobs.flow.failures import PermanentError


class BadExpression(ValueError):
    """The text cannot be compiled."""


def wrong(message: str) -> PermanentError:
    return PermanentError("expression_error", message)


def too_costly(message: str) -> PermanentError:
    return PermanentError("expression_too_costly", message)
