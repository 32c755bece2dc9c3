"""Finds where a node's old name is still used, since a renaming cannot follow it everywhere."""

import re
from collections.abc import Iterator

from jobs.flow.editing.places import Written, nodes_of, value_at
from jobs.flow.graph import Graph
from jobs.records.templates import list_templates
from models.member import Member


def still_naming(member: Member, old: str, before: Graph, after: Written) -> Iterator[str]:
    """Stored templates, and the nodes that take a loop's results apart by themselves."""
    used = {node.template_slug for node in before.nodes.values()}
    for template in list_templates(member) if any(used) else ():
        if template.slug in used and re.search(
            rf"\bdata\W+{re.escape(old)}\b", template.published or ""
        ):
            yield f"the template {template.slug}"
    for name, node in nodes_of(after).items() if old in before.loop_of else ():
        written = str([value_at(node, (key,)) for key in ("with", "only_when")])
        if "results" in written and re.search(rf"""[.'"]{re.escape(old)}\b""", written):
            yield name
