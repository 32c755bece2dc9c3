"""A backtest's iterations and called runs, each beside the real one that matches it."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jobs.backtests.lines import dropped
from jobs.backtests.recorded import RealStep, Recorded, iterations_of, run_called_by
from jobs.backtests.rerun import Rerun
from jobs.engine import result
from jobs.engine.execute import execute
from jobs.engine.lease import Claim
from jobs.engine.program import program_of
from jobs.engine.result import Result
from jobs.engine.waiting.calls import MAX_DEPTH, callee
from jobs.flow.endings import ChildFailure, ChildrenEnded
from jobs.flow.failures import BLOCKED, PermanentError
from jobs.flow.outcomes import CallWorkflow, Iterate
from models.database import db
from models.run import RunStatus
from models.values import dumps, loads


def run_children(parent: Rerun, asked: Result, real: RealStep | None) -> Result | None:
    real = real if real and real.node.type is asked.claim.node.type else None
    if isinstance(asked.request, Iterate):
        return _loop(parent, asked.claim, asked.request.items, real)
    assert isinstance(asked.request, CallWorkflow)
    try:
        return _call(parent, asked.claim, asked.request, real)
    except PermanentError as error:
        return result.failed(asked.claim, error)


def _loop(
    parent: Rerun, claim: Claim, items: Sequence[Any], real: RealStep | None
) -> Result | None:
    graph, name, ended = parent.program.graph, claim.node.name, ChildrenEnded()
    unfinished = real is not None and real.has_no_outcome
    matched, left_out = _matched(items, list(iterations_of(real)) if real else [])

    def recorded(row: Any) -> Recorded:
        assert real
        assert parent.recorded
        return Recorded(row, graph, parent.recorded.trigger, real.records, parent.recorded)

    for position, item in enumerate(items):
        row = matched.get(position)
        if row is None and unfinished:
            continue
        iteration = Rerun(
            parent.sheet,
            parent.program,
            replace(parent.run, position=position, id=row.id if row else parent.run.id),
            parent.trigger,
            parent.records,
            recorded(row) if row else None,
            (*parent.place, f"{claim.node.label}, index {position}"),
            item,
            parent.data.new_child(),
            parent.files.new_child(),
            parent.calls,
        )
        iteration.go(name)
        _count(ended, iteration, position)
    for row in left_out:
        place = (*parent.place, f"{claim.node.label}, formerly index {row.position}")
        parent.sheet.lines += dropped(recorded(row), place, (), graph)
    return None if unfinished else execute(replace(claim, ending=ended))


def _matched(items: Sequence[Any], iterations: list[Any]) -> tuple[dict[int, Any], list[Any]]:
    """By position in the draft: the iteration that had the same item, or else the same place."""
    by_item = defaultdict[str, deque[Any]](deque)
    for row in iterations:
        by_item[dumps(row.item)].append(row)
    same = ((position, by_item.get(dumps(item))) for position, item in enumerate(items))
    matched = {position: rows.popleft() for position, rows in same if rows}
    left_out = []
    for row in sorted((r for rows in by_item.values() for r in rows), key=lambda r: r.position):
        if row.position < len(items) and row.position not in matched:
            matched[row.position] = row
        else:
            left_out.append(row)
    return matched, left_out


def _call(parent: Rerun, claim: Claim, request: CallWorkflow, real: RealStep | None) -> Result:
    row, trigger = real and run_called_by(real), {"input": loads(dumps(request.input))}
    if row and program_of(row.version_id).slug != request.slug:
        row = None
    if parent.calls >= MAX_DEPTH:
        raise PermanentError(BLOCKED, f"Blocked: calls nest {MAX_DEPTH} deep at most.")
    listener = callee(db.session.connection(), claim, request.slug)
    run = replace(parent.run, position=None, record_id=None, email_id=None)
    run = replace(run, language=listener.language, timezone=listener.timezone)
    called = Rerun(
        parent.sheet,
        listener.program,
        replace(run, id=row.id, created_at=row.created_at) if row else run,
        trigger,
        {},
        Recorded(row, listener.program.graph, row.payload, {}) if row else None,
        (*parent.place, claim.node.label),
        calls=parent.calls + 1,
    )
    called.go(listener.node.name)
    ended = ChildrenEnded(first_run_id=called.run.id)
    _count(ended, called, None)
    return execute(replace(claim, ending=ended))


def _count(ended: ChildrenEnded, child: Rerun, position: int | None) -> None:
    if child.cut_short and child.recorded and child.recorded.run.status is RunStatus.CANCELLED:
        ended.cancelled += 1
    elif child.error:
        ended.failed += 1
        failure = ChildFailure(child.run.id, position, child.error["message"], blocked=False)
        ended.first_failure = ended.first_failure or failure
    else:
        ended.succeeded += 1
    if ended.outputs is not None:
        ended.outputs.append(child.output)
