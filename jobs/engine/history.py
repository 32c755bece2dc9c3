"""Reads runs back, for the console and the API."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    and_,
    literal_column,
    or_,
    select,
    true,
)
from sqlalchemy.orm import selectinload

from jobs.accounts.permissions import require
from jobs.engine.program import program_of
from jobs.mail.mailboxes import require_access
from jobs.mail.privacy import open_to
from jobs.refusals import NotFound
from models import clock, title_search
from models.columns import MAX_ID
from models.database import db
from models.file import File
from models.member import Member
from models.paging import DEFAULT_LIMIT, Page, newest_first, unindexed
from models.role import Permission
from models.run import Run, RunStatus
from models.step import FailedAttempt, LargeData, Step
from models.workflow import Workflow

RECENT = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class RunFilter:
    workflow: Workflow | None = None
    status: RunStatus | None = None
    test: bool | None = None
    parent_id: int | None = None
    record_id: int | None = None
    search: str = ""  # an id, or part of a title


def list_runs(
    member: Member, wanted: RunFilter, cursor: int | None = None, limit: int = DEFAULT_LIMIT
) -> Page[Run]:
    require(member, Permission.VIEW_RUNS)
    query = _filtered(member, wanted)
    if text := wanted.search.strip():
        search = title_search.Search(
            text, member.organisation_id, wanted.workflow.id if wanted.workflow else None
        )
        ids = query.with_only_columns(Run.id).where(Run.id < (cursor or MAX_ID))
        is_narrow = wanted.parent_id or wanted.record_id or wanted.test
        within = [true()] if is_narrow else title_search.stretches(search, cursor, limit + 1)
        query = select(Run).where(Run.id.in_(_search(ids, text, within, limit + 1)))
    query = query.options(selectinload(Run.workflow), selectinload(Run.version))
    return newest_first(query, Run.id, cursor, limit)


def _search(
    ids: Select[int], text: str, stretches: Iterable[ColumnElement[bool]], most: int
) -> list[int]:
    """The newest runs with that in their title, and the one whose id it is."""
    # SQLite ignores the case of ASCII letters alone, so the usual spellings of others are tried.
    spellings = [text] if text.isascii() else [text, text.lower(), text.upper(), text.title()]
    has_text = or_(*(Run.title.icontains(each, autoescape=True) for each in spellings))
    # PostgreSQL takes a bare LIKE for rare, and would read every run and then sort.
    titled = ids.where(unindexed(has_text)).order_by(Run.id.desc())
    found: list[int] = []
    for stretch in stretches:
        found += db.session.scalars(titled.where(stretch).limit(most - len(found)))
        if len(found) == most:
            break
    digits = text.removeprefix("#")
    if digits.isdecimal() and len(digits) < 19:
        found += db.session.scalars(ids.where(Run.id == int(digits)))
    return found


def list_recent_runs(member: Member, cursor: int | None = None) -> Page[Run]:
    """Ids follow time, so the list ends at its first old run. SQL would go on looking past it."""
    found, since = list_runs(member, RunFilter(test=False), cursor), clock.now() - RECENT
    recent = [run for run in found.items if run.created_at >= since]
    return Page(recent, found.next if len(recent) == len(found.items) else None)


def _filtered(member: Member, wanted: RunFilter) -> Select[Run]:
    """One index finds the rows. Left to choose, a planner would walk a long one for a rare run."""
    if wanted.workflow and wanted.workflow.organisation_id != member.organisation_id:
        raise NotFound("not_found", "There is no such workflow.")
    in_organisation = Run.organisation_id == member.organisation_id
    scope = Run.workflow_id == wanted.workflow.id if wanted.workflow else in_organisation
    listed = [scope, *([Run.status == wanted.status] if wanted.status else [])]
    if wanted.parent_id is None:
        listed.append(Run.position.is_(None))
    few: list[ColumnElement[bool]] = []
    if wanted.parent_id is not None:
        few.append(Run.parent_id == wanted.parent_id)
    if wanted.record_id is not None:
        few += [Run.record_id == min(wanted.record_id, MAX_ID), ~Run.test]
    if wanted.test:
        # Spelled as the index is: SQLite uses a partial index only for the same expression.
        few += [in_organisation, literal_column("runs.test")]
    elif wanted.test is False:
        listed.append(~Run.test)
    query = select(Run).where(open_to(member, Run.email_id))
    return query.where(*few, unindexed(and_(*listed))) if few else query.where(*listed)


def get_run(member: Member, run_id: int) -> Run:
    require(member, Permission.VIEW_RUNS)
    query = Run.within(member.organisation_id).filter_by(id=min(run_id, MAX_ID))
    if run := db.session.scalar(query):
        require_access(member, run.email_id)
        return run
    raise NotFound("not_found", f"There is no run {run_id}.")


def steps_of(run: Run) -> list[Step]:
    """In the graph's order: each step after those that lead to it."""
    place = {name: index for index, name in enumerate(program_of(run.version_id).graph.order)}
    return sorted(run.steps, key=lambda step: place.get(step.node, len(place)))


def get_step(run: Run, node: str) -> Step:
    if step := db.session.get(Step, (run.id, node)):
        return step
    raise NotFound("not_found", f"Run {run.id} has no step '{node}'.")


def failed_attempts_of(run: Run) -> Sequence[FailedAttempt]:
    query = select(FailedAttempt).filter_by(run_id=run.id).order_by(FailedAttempt.id)
    return db.session.scalars(query).all()


def whole_data(member: Member, run_id: int, node: str) -> Any:
    """A step's data in full, however large. A trigger's is what it received."""
    run = get_run(member, run_id)
    if node == run.trigger_node and run.position is None:
        return run.event.payload
    step = get_step(run, node)
    return db.session.get_one(LargeData, (run.id, node)).data if step.data_too_large else step.data


def files_of(run: Run) -> Sequence[File]:
    """What its steps produced."""
    return db.session.scalars(select(File).filter_by(run_id=run.id).order_by(File.id)).all()


def get_produced_file(member: Member, run_id: int, file_id: int) -> File:
    query = select(File).filter_by(run_id=get_run(member, run_id).id, id=min(file_id, MAX_ID))
    if file := db.session.scalar(query):
        return file
    raise NotFound("not_found", f"Run {run_id} has no such file.")
