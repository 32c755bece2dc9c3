"""Says why a condition was false."""

from jobs.flow.expressions import Expression, Scope


def why_false(condition: Expression, scope: Scope) -> str:
    return f"{condition.source} is false ({condition.explain(scope)})."
