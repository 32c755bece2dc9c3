"""The "did you mean" that follows an unknown name."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a space before it, that offers the closest known name; or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    closest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[closest[0]]}'?" if closest else ""
