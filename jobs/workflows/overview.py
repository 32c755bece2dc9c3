"""Workflows at a glance. Each query reads a short stretch of an index, at any number of runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, SQLColumnExpression, select

from jobs.engine.program import program_of
from jobs.flow.graph import Node
from models.database import db
from models.member import Member
from models.paging import capped_count, ids_in, newest_of_each
from models.role import Permission
from models.run import UNFINISHED, Run, RunStatus
from models.workflow import Version, Workflow

STRIP_LENGTH = 20


@dataclass(frozen=True, slots=True)
class RecentRun:
    id: int
    status: RunStatus
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Overview:
    workflow: Workflow
    triggers: list[Node]  # of the published version
    has_unpublished_changes: bool
    recent_runs: list[RecentRun]  # oldest first


@dataclass(frozen=True, slots=True)
class RunCounts:
    """Each stops just past `COUNT_CAP`."""

    total: int
    unfinished: int


def overviews_of(member: Member, workflows: Sequence[Workflow]) -> list[Overview]:
    """For one page of `list_workflows`."""
    ids = [workflow.id for workflow in workflows]
    recent = _recent_runs(ids if member.can(Permission.VIEW_RUNS) else [])
    with_versions = select(Workflow.id).join(Workflow.published).where(Workflow.id.in_(ids))
    changed = set(db.session.scalars(with_versions.where(Version.source != Workflow.draft)))
    return [Overview(w, _triggers(w), w.id in changed, recent[w.id]) for w in workflows]


def count_runs(workflow: Workflow) -> RunCounts:
    runs = select(Run.id).where(_listed_under(workflow.id))
    unfinished = Run.status.in_(UNFINISHED)
    return RunCounts(capped_count(runs), capped_count(runs.where(unfinished)))


def _recent_runs(workflow_ids: list[int]) -> defaultdict[int, list[RecentRun]]:
    recent = defaultdict[int, list[RecentRun]](list)
    if not workflow_ids:
        return recent
    own = select(Run).where(_listed_under(Workflow.id)).correlate(Workflow)
    strips = select(newest_of_each(own, Run.id, STRIP_LENGTH)).where(Workflow.id.in_(workflow_ids))
    ids = [run_id for strip in db.session.scalars(strips) for run_id in ids_in(strip)]
    found = select(Run.workflow_id, Run.id, Run.status, Run.created_at).where(Run.id.in_(ids))
    for row in db.session.execute(found.order_by(Run.id)):
        recent[row.workflow_id].append(RecentRun(row.id, row.status, row.created_at))
    return recent


def _listed_under(workflow_id: SQLColumnExpression[int] | int) -> ColumnElement[bool]:
    return (Run.workflow_id == workflow_id) & Run.position.is_(None) & ~Run.test


def _triggers(workflow: Workflow) -> list[Node]:
    if workflow.published_version_id is None:
        return []
    triggers = program_of(workflow.published_version_id).graph.triggers
    return [node for node in triggers if not node.spec.disabled]
