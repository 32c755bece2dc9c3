"""Shorthand for testing a draft."""

from jobs.trials.samples import Sample
from jobs.trials.starting import Choices, start_tests
from jobs.workflows.drafts import save_draft
from models.values import dumps


def draft(runwell, document, slug="flow"):
    return save_draft(runwell.member, slug, dumps(document))[0]


def tried(runwell, document, sample=None, slug="flow", **choices):
    """Saves the draft, tests it and works. Returns the run's id."""
    workflow = draft(runwell, document, slug)
    [run_id] = start_tests(runwell.member, workflow, [sample or Sample()], Choices(**choices))
    runwell.work()
    return run_id
