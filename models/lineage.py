from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, select

from models.run import Run


def with_ancestors(run_ids: Collection[int] | Select[Any]) -> Select[Any]:
    """The ids of those runs, and of every run above them."""
    links = select(Run.id, Run.parent_id)
    lineage = links.where(Run.id.in_(run_ids)).cte("lineage", recursive=True, nesting=True)
    return select(lineage.union(links.where(Run.id == lineage.c.parent_id)).c.id)
