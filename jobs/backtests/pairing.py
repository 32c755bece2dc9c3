"""Pairs the nodes of a version that really ran with the draft's."""

from functools import lru_cache

from jobs.flow.graph import Graph

_PAIRS_OF_VERSIONS = 64


@lru_cache(maxsize=_PAIRS_OF_VERSIONS)
def names_in_draft(old: Graph, draft: Graph) -> dict[str, str]:
    """A node that is gone is taken to be the first new one of its type, under another name."""
    added = [draft.nodes[name] for name in draft.order if name not in old.nodes]
    names = {name: name for name in old.nodes}
    for name in (name for name in old.order if name not in draft.nodes):
        if same := next((node for node in added if node.type is old.nodes[name].type), None):
            added.remove(same)
            names[name] = same.name
    return names


@lru_cache(maxsize=_PAIRS_OF_VERSIONS)
def moved_past(old: Graph, draft: Graph) -> dict[str, set[str]]:
    """For each node of both, those of both that lead to it in only one. By the draft's names."""
    names = names_in_draft(old, draft)
    shared = draft.nodes.keys() & names.values()
    return {
        now: ({names[each] for each in old.ancestors(then)} ^ draft.ancestors(now)) & shared
        for then, now in names.items()
        if now in shared
    }
