"""The short names by which addresses, files and workflows refer to things."""

import re
import unicodedata

from jobs.refusals import Invalid

_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")


def is_slug(text: str) -> bool:
    return _SLUG.fullmatch(text) is not None


def check_slug(slug: str) -> None:
    if not is_slug(slug):
        message = "Use up to 80 letters, digits, hyphens and underscores, as in 'chase-invoices'."
        raise Invalid("bad_slug", message, field="slug")


def slug_for(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:80]
