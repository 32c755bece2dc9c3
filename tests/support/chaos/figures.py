"""How much there was to judge, and how often each documented edge was met."""

from collections import Counter

from tests.support.chaos import neighbours


def figures_of(seen):
    """Each under its heading, as the manual quotes them."""
    senders, calls = seen.senders, seen.receivers.calls
    codes = Counter(attempt.error["code"] for attempt in seen.failed_attempts)
    stored = {run.id for run in seen.runs}
    groups = {
        "Work": {
            "inputs": len(seen.inputs),
            "runs": sum(run.slug not in neighbours.RUNS for run in seen.runs),
            "neighbours' runs": sum(run.slug in neighbours.RUNS for run in seen.runs),
            "calls": len(calls),
            "emails": seen.receivers.mail().total(),
        },
        "Beside it": {
            "cancels": len(senders.cancelled),
            **senders.recoverer.done,
            "versions published": sum(version.number > 1 for version in seen.versions),
            "runs deleted by retention": len({call.run for call in calls} - stored),
        },
        "Absorbed": {
            "duplicate deliveries": sum(verdict.kind == "duplicate" for verdict in seen.verdicts),
            "takeovers": sum(step.takeovers for step in seen.steps),
            "repeated calls": len(calls) - len(seen.calls_by_step),
            "requests unanswered": senders.client.statuses[None],
            "requests refused with 503": senders.client.statuses[503],
        },
        "Edges met": {
            "writes with an unknown outcome": codes["interrupted"],
            "emails left unknown": sum(each.status == "unknown" for each in seen.sendings),
            "late calls": sum(late for _, late in seen.late_calls()),
            "steps failed as worker_lost": codes["worker_lost"],
        },
    }
    return Counter({(h, name): n for h, group in groups.items() for name, n in group.items()})
