"""The Link header, by RFC 8288."""

import re

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_LINK = re.compile(rf'<([^<>]*+)>((?:{_QUOTED}|[^"<])*+)')
# Single quotes are not in the standard, but servers use them.
_PARAMETER = re.compile(rf""";\s*+([\w*-]++)\s*+=\s*+({_QUOTED}|'[^']*+'|[^;,]*+)""")


def read_links(header: str) -> dict[str, str]:
    """The first target of each relation."""
    targets: dict[str, str] = {}
    for target, rest in _LINK.findall(header):
        # Reversed, since of two parameters with one name the first counts.
        given = {k.lower(): v.strip("\"' ") for k, v in reversed(_PARAMETER.findall(rest))}
        # An anchor makes it a link from something else. Sentry flags a link that leads to nothing.
        if not given.get("anchor") and given.get("results") != "false":
            for relation in given.get("rel", "").lower().split():
                targets.setdefault(relation, target.strip())
    return targets
