from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from jobs.flow.suggestions import did_you_mean


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What a document may name in its organisation. A file checked on its own has none."""

    connections: Mapping[str, str]  # slug: type
    members: frozenset[str]
    roles: frozenset[str] = frozenset()
    # slug: why it cannot be called, or None if it can
    workflows: Mapping[str, str | None] = field(default_factory=dict)


def unknown_approver(name: str, known: Collection[str]) -> str | None:
    """`known` holds the roles, and the addresses of active members."""
    if name.lower() in known:
        return None
    return f"'{name}' is neither an active member nor a role.{did_you_mean(name, known)}"
