"""The guarantees, a function each, which yields whatever breaks it.

None of them looks at a clock, so a slow machine cannot make one fail.
"""

from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise

from jobs.engine.lease import FAILS_AT_TAKEOVER
from tests.support.chaos.work import ACCOUNTS, ONCE, number_of, outcome_of


def every_input_has_one_verdict_from_each_listener(seen):
    given = _grouped((v for v in seen.verdicts if v.kind != "duplicate"), _input_of(seen))
    for ref in _inputs(seen):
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
    excused = _excused(seen)
    for run in seen.runs:
        # A run that fails takes its unfinished iterations and calls with it.
        fell = run.status == "failed" or run.cancel_cause == "parent"
        is_excused = fell and (seen.refs[run.event_id] or run.id) in excused
        if run.status != "succeeded" and not is_excused:
            yield f"run {run.id} of {seen.refs[run.event_id]} is {run.status}: {run.error}"
    made = _grouped(seen.receivers.calls, lambda call: call.ref)
    for ref in _inputs(seen):
        found, expected = {call.step for call in made[ref]}, _expected(seen, ref).steps
        if found - expected or (expected - found and ref not in excused):
            yield f"{ref} called {sorted(found)}"


def no_settled_step_repeats(seen):
    """A worker that lost its lease may still make the one call that it was about to."""
    settled = _settled(seen)
    for call in seen.receivers.calls:
        if lost := set(call.after) - set(settled):
            yield f"{call.ref} went on from the calls {lost}, which no step now holds"
    for step, late in _late_calls(seen):
        if late > step.takeovers:
            yield f"step {step.node} of run {step.run_id} called {late} more times"
    succeeded = {run.id for run in seen.runs if run.status == "succeeded"}
    for step in seen.steps:
        if step.run_id in succeeded and step.status != "succeeded" and step.reason != "off_path":
            yield f"step {step.node} is {step.status}, after run {step.run_id} went on from it"


def a_repeated_call_is_the_same_call(seen):
    for (ref, step), calls in _by_step(seen).items():
        if len({(call.key, call.body) for call in calls}) > 1:
            yield f"{step} of {ref} sent {[(call.key, call.body) for call in calls]}"
        if step == ONCE and len(calls) > 1:
            yield f"{step} of {ref} must not be repeated"
    for key, calls in _grouped(seen.receivers.calls, lambda call: call.key).items():
        if len({(call.ref, call.step) for call in calls}) > 1:
            yield f"two steps shared the key {key}"


def a_change_within_runwell_is_made_once(seen):
    excused, tasks = _excused(seen), Counter(task.title for task in seen.tasks)
    for record in seen.records:
        ref = record.fields["ref"]
        times = {int(record.fields["count"]), tasks[ref]}
        if not times <= ({0, 1} if ref in excused else {1}):
            yield f"{ref} has {record.fields} and {tasks[ref]} tasks"
    yield from (
        f"{ref} was decided {n} times" for ref, n in seen.senders.decisions.items() if n > 1
    )


def no_email_arrives_twice(seen):
    yield from (f"{ref} had {n}" for ref, n in seen.receivers.mail().items() if n > 1)


def no_email_is_lost_in_silence(seen):
    arrived, excused = seen.receivers.mail(), _excused(seen)
    queued = _grouped(seen.sendings, lambda each: next(iter(each.recipients)).partition("@")[0])
    for ref in _inputs(seen):
        statuses = [sending.status for sending in queued[ref]]
        allowed = [["unknown"], ["sent"]] if arrived[ref] else [["unknown"]]
        if not outcome_of(ref).is_mailed:
            allowed = [] if arrived[ref] else [[]]
        if statuses not in allowed and (statuses or ref not in excused):
            yield f"{ref} had {arrived[ref]}, and the queue says {statuses}"


def runs_under_a_limit_never_overlap(seen):
    """From a run's first call to the last that it went on from."""
    settled = _settled(seen)
    entries = (call for call in seen.receivers.calls if call.ref.startswith("entry"))
    lines = defaultdict(list)
    for run, calls in _grouped(entries, lambda call: call.run).items():
        if counted := [call.receipt for call in calls if call.receipt in settled]:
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
    yield from seen.senders.odd_answers
    yield from (f"{name} ended by itself" for name in seen.died)
    yield from seen.damage


RULES = (
    every_input_has_one_verdict_from_each_listener,
    every_start_has_one_run,
    every_run_ends_as_it_should,
    no_settled_step_repeats,
    a_repeated_call_is_the_same_call,
    a_change_within_runwell_is_made_once,
    no_email_arrives_twice,
    no_email_is_lost_in_silence,
    runs_under_a_limit_never_overlap,
    every_scheduled_time_fires_once,
    trouble_is_answered_with_503_and_damages_nothing,
)


def judge(seen):
    return {rule.__name__: found for rule in RULES if (found := list(rule(seen)))}


def tally(seen):
    """How much there was to judge, and how often each documented edge was met."""
    codes = Counter(step.error["code"] for step in seen.steps if step.status == "failed")
    return {
        "inputs": len(_inputs(seen)),
        "duplicate deliveries": sum(verdict.kind == "duplicate" for verdict in seen.verdicts),
        "requests unanswered": seen.senders.statuses[None],
        "requests refused with 503": seen.senders.statuses[503],
        "runs": len(seen.runs),
        "takeovers": sum(step.takeovers for step in seen.steps),
        "calls": len(seen.receivers.calls),
        "repeated calls": len(seen.receivers.calls) - len(_by_step(seen)),
        "late calls": sum(late for _, late in _late_calls(seen)),
        "emails": seen.receivers.mail().total(),
        "emails left unknown": sum(each.status == "unknown" for each in seen.sendings),
        "steps interrupted": codes["interrupted"],
        "steps failed as worker_lost": codes["worker_lost"],
    }


def _inputs(seen):
    """One whose sender never had an answer counts if anything of it was stored."""
    stored = {*seen.refs.values(), *(record.fields["ref"] for record in seen.records)}
    return sorted(seen.senders.accepted | (seen.senders.in_doubt & stored))


def _expected(seen, ref):
    return outcome_of(ref, is_finished=ref not in seen.senders.in_doubt)


def _excused(seen):
    """The inputs, or a schedule's runs, that failed in one of the two ways that faults allow."""
    inputs = {run.id: seen.refs[run.event_id] or run.id for run in seen.runs}
    needed = {"interrupted": 1, "worker_lost": FAILS_AT_TAKEOVER}
    return {
        inputs[step.run_id]
        for step in seen.steps
        if step.status == "failed" and step.error["code"] in needed
        if step.takeovers >= needed[step.error["code"]]
        if step.error["code"] == "worker_lost" or str(inputs[step.run_id]).startswith("card")
    }


def _settled(seen):
    """Each step that called, by the receipt that it holds."""
    answered = (step for step in seen.steps if "body" in (step.data or {}))
    return {step.data["body"]["receipt"]: step for step in answered}


def _late_calls(seen):
    calls, by_step = seen.receivers.calls, _by_step(seen)
    for receipt, step in _settled(seen).items():
        same = by_step[calls[receipt].ref, calls[receipt].step]
        yield step, sum(call.receipt > receipt and call.run == step.run_id for call in same)


def _by_step(seen):
    return _grouped(seen.receivers.calls, lambda call: (call.ref, call.step))


def _input_of(seen):
    return lambda row: seen.refs[row.event_id]


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
