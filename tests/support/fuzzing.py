"""Input that is nearly right, which gets further into a parser than noise does."""

import os

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

# A few seconds for all the parsers. FUZZ_EXAMPLES=20000 makes a long run of the same tests.
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "60"))

fuzzed = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],  # damage comes from a seed, which does not shrink
)

# What trips parsers up: digits that `int` refuses, letters whose case changes their length.
AWKWARD = [
    "\0",
    "\r",
    "\n",
    "\t",
    " ",
    "\ufeff",
    "\u2028",
    "\x85",
    "\xa0",
    "²",
    "٣",
    "İ",
    "ß",
    "😀",
]
AWKWARD += ["9" * 20, "9" * 4400, "1e999", "-", ".", ",", '"', "'", "\\", "%", "0"]


def joined(scraps, most=12):
    return st.lists(st.sampled_from([*scraps, *scraps, *AWKWARD]), max_size=most).map("".join)


@st.composite
def damaged(draw, originals, scraps=()):
    """One of the texts or files, with stretches cut out, doubled or written over."""
    made = originals[draw(st.integers(0, len(originals) - 1))]
    pieces = [*scraps, *AWKWARD]
    if isinstance(made, bytes):
        pieces = [*(each.encode() for each in pieces), b"\xff", b"\xc3", b"\xed\xa0\x80"]
    chance = draw(st.randoms(use_true_random=True))  # seeded; drawn integers crowd at the start
    for _ in range(chance.choice((1, 1, 2, 3, 8))):
        start = chance.randint(0, len(made))
        end = start + chance.choice((0, 0, 1, 1, 4, 12, 80))
        new = chance.choice((made[:0], made[start:end] * 2, *chance.choices(pieces, k=4)))
        made = made[:start] + new + made[end:]
    return made
