"""The guarantees, a function each, which yields whatever breaks it.

None of them asks how long anything took, so a slow machine cannot make one fail.
"""

from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise

from jobs.engine.lease import FAILS_AT_TAKEOVER
from tests.support.chaos import neighbours
from tests.support.chaos.evidence import grouped
from tests.support.chaos.work import ACCOUNTS, ONCE, REPEATABLE, number_of, outcome_of

_CAUSED_BY_FAULTS = {
    *("interrupted", "worker_lost", "timeout", "connection_lost", "http_500", "http_502"),
    *("bad_response", "call_failed", "iteration_failed"),
}
_MOST_BYTES = 10**9


def every_input_has_one_verdict_from_each_listener(seen):
    # How often a batch calls `label` depends on when it is cancelled.
    counted = (v for v in seen.verdicts if v.kind != "duplicate" and v.slug != "label")
    given = grouped(counted, _input_of(seen))
    for ref in seen.inputs:
        found = Counter((verdict.slug, verdict.kind.value) for verdict in given[ref])
        # A webhook's delivery that started nothing is judged afresh each time that it is sent.
        is_doubled = any(n > 1 for pair, n in found.items() if pair != ("order", "condition_false"))
        if is_doubled or set(found) != set(_expected(seen, ref).verdicts.items()):
            yield f"{ref} has {dict(found)}"
    pairs = Counter((verdict.event_id, verdict.slug) for verdict in seen.verdicts)
    yield from (f"event and workflow {pair} have {n}" for pair, n in pairs.items() if n > 1)
    yield from (f"event {e.id} is {e.status}" for e in seen.events if e.status != "processed")


def every_start_has_one_run(seen):
    started = Counter((v.event_id, v.run_id) for v in seen.verdicts if v.kind == "started")
    stored = Counter((run.event_id, run.id) for run in seen.runs if run.position is None)
    yield from (f"event and run {each}" for each in (started - stored) + (stored - started))
    inputs = {run.id: seen.refs[run.event_id] for run in seen.runs}
    for ref, promised in seen.senders.promised_runs.items():
        if len(promised) > 1 or any(id and inputs.get(id) != ref for id in promised):
            yield f"{ref} was promised the runs {promised}"


def every_run_ends_as_it_should(seen):
    """Since a person sees to each failure, all but the cancelled ones succeed in the end."""
    if seen.left:
        yield f"work came to a stand with {seen.left}"
    cancelled = set()
    for run in (run for run in seen.runs if run.slug not in neighbours.RUNS):
        root = seen.root_of(run)
        if root.slug == "batch" and root.status == "cancelled" and run.status.is_final:
            cancelled.add(seen.refs[root.event_id])
        elif run.status != "succeeded" or run.id in seen.senders.cancelled or run.slug == "memo":
            yield f"run {run.id} of {seen.refs[run.event_id]} is {run.status}: {run.error}"
    made = grouped(seen.receivers.calls, lambda call: call.ref)
    for ref in seen.inputs:
        found, expected = {call.step for call in made[ref]}, _expected(seen, ref).steps
        if found - expected or (expected - found and ref not in cancelled):
            yield f"{ref} called {sorted(found)}"
    for attempt in seen.failed_attempts:  # or Retry would hide a failure that no fault explains
        is_neighbour = seen.run[attempt.run_id].slug in neighbours.RUNS
        if not (is_neighbour or attempt.error["code"] in _CAUSED_BY_FAULTS):
            yield f"run {attempt.run_id} met {attempt.error}"


def no_settled_step_repeats(seen):
    """A worker that lost its lease may still make the one call that it was about to."""
    for call in seen.receivers.calls:
        if lost := set(call.after) - set(seen.settled):
            yield f"{call.ref} went on from the calls {lost}, which no step now holds"
    for step, late in seen.late_calls():
        if late > step.takeovers + FAILS_AT_TAKEOVER * seen.retries_of(step.run_id):
            yield f"step {step.node} of run {step.run_id} called {late} more times"
    for step in seen.steps:
        went_on = seen.run[step.run_id].status == "succeeded"
        if went_on and step.status != "succeeded" and step.reason != "off_path":
            yield f"step {step.node} is {step.status}, after run {step.run_id} went on from it"


def a_repeated_call_is_the_same_call(seen):
    """A Retry reads the clock afresh, and keeps the key."""
    for (ref, step), calls in seen.calls_by_step.items():
        keys, bodies = {call.key for call in calls}, {call.body for call in calls}
        if len(keys) > 1 or len(bodies) > 1 + seen.retries_of(calls[0].run):
            yield f"{step} of {ref} sent {[(call.key, call.body) for call in calls]}"
    for key, calls in grouped(seen.receivers.calls, lambda call: call.key).items():
        if len({(call.ref, call.step) for call in calls}) > 1:
            yield f"two steps shared the key {key}"


def no_write_arrives_twice_without_an_error_answer_or_a_persons_word(seen):
    person = seen.senders.recoverer
    for (ref, step), calls in seen.calls_by_step.items():
        if step.split()[0] in REPEATABLE:
            continue
        run = calls[0].run
        errors = sum(call.status == 429 if step == ONCE else call.was_refused for call in calls)
        words = person.resent[run, step] + person.unanswered[run]
        if len(calls) > 1 + errors + words:
            yield f"{step} of {ref} came {len(calls)} times, with {errors} errors and {words} words"


def no_step_starts_after_its_root_is_cancelled(seen):
    """A trigger's step does nothing. It is written by a `call` that was already in flight."""
    for step in (step for step in seen.steps if step.started_at and step.node != "start"):
        root = seen.root_of(seen.run[step.run_id])
        if root.status == "cancelled" and step.started_at > root.finished_at:
            late = step.started_at - root.finished_at
            yield f"step {step.node} of run {step.run_id} started {late} after run {root.id} ended"


def a_neighbour_holds_up_no_other_and_ends(seen):
    if seen.left_beside_hanging and not seen.left:
        yield f"beside the hanging calls, this was left undone: {seen.left_beside_hanging}"
    if seen.peak_bytes > _MOST_BYTES:
        yield f"a worker's process took {seen.peak_bytes:,} bytes"
    for run in seen.runs:
        if run.slug in neighbours.RUNS and not run.status.is_final:
            yield f"run {run.id} of {run.slug} is {run.status}"


def a_change_within_runwell_is_made_once(seen):
    tasks = Counter(task.title for task in seen.tasks)
    for record in seen.records:
        ref = record.fields["ref"]
        if {int(record.fields["count"]), tasks[ref]} != {1}:
            yield f"{ref} has {record.fields} and {tasks[ref]} tasks"
    decisions = seen.senders.decisions.items()
    yield from (f"{ref} was decided {n} times" for ref, n in decisions if n > 1)


def no_email_arrives_twice(seen):
    yield from (f"{ref} had {n}" for ref, n in seen.receivers.mail().items() if n > 1)


def no_email_is_lost_in_silence(seen):
    arrived = seen.receivers.mail()
    queued = grouped(seen.sendings, lambda each: next(iter(each.recipients)).partition("@")[0])
    for ref in seen.inputs:
        statuses = [sending.status for sending in queued[ref]]
        allowed = [["unknown"], ["sent"]] if arrived[ref] else [["unknown"]]
        if not outcome_of(ref).is_mailed:
            allowed = [] if arrived[ref] else [[]]
        if statuses not in allowed:
            yield f"{ref} had {arrived[ref]}, and the queue says {statuses}"


def runs_under_a_limit_never_overlap(seen):
    """From a run's first call to the last that it went on from. A Retry queues anew."""
    entries = (call for call in seen.receivers.calls if call.ref.startswith("entry"))
    lines = defaultdict(list)
    for run, calls in grouped(entries, lambda call: call.run).items():
        counted = [call.receipt for call in calls if call.receipt in seen.settled]
        if counted and not seen.retries_of(run):
            lines[number_of(calls[0].ref) % ACCOUNTS].append((calls[0].receipt, counted[-1], run))
    for spans in lines.values():
        for (_, ended, run), (began, _, following) in pairwise(sorted(spans)):
            if began < ended:
                yield f"run {following} began before run {run} had ended"


def every_scheduled_time_fires_once(seen):
    planned = (event.payload["planned_at"] for event in seen.events if event.kind == "schedule")
    for earlier, later in pairwise(sorted(map(datetime.fromisoformat, planned))):
        if (later - earlier).total_seconds() != 2:
            yield f"{later} follows {earlier}"


def trouble_is_answered_with_503_and_damages_nothing(seen):
    yield from seen.senders.client.odd_answers
    yield from (f"{name} ended by itself" for name in seen.died)
    yield from seen.damage


RULES = (
    every_input_has_one_verdict_from_each_listener,
    every_start_has_one_run,
    every_run_ends_as_it_should,
    no_settled_step_repeats,
    a_repeated_call_is_the_same_call,
    no_write_arrives_twice_without_an_error_answer_or_a_persons_word,
    no_step_starts_after_its_root_is_cancelled,
    a_neighbour_holds_up_no_other_and_ends,
    a_change_within_runwell_is_made_once,
    no_email_arrives_twice,
    no_email_is_lost_in_silence,
    runs_under_a_limit_never_overlap,
    every_scheduled_time_fires_once,
    trouble_is_answered_with_503_and_damages_nothing,
)


def judge(seen):
    return {rule.__name__: found for rule in RULES if (found := list(rule(seen)))}


def _expected(seen, ref):
    return outcome_of(ref, is_finished=ref not in seen.senders.in_doubt)


def _input_of(seen):
    return lambda row: seen.refs[row.event_id]
