"""A draft's own settings, as against its nodes', for those who do not edit its source."""

from collections.abc import Mapping

from jobs.flow.expressions import as_text
from jobs.flow.source import write_source
from jobs.flow.source.comments import with_comments_of
from jobs.refusals import Invalid
from jobs.workflows.drafts import check_source, save_draft
from models.member import Member
from models.workflow import Workflow

DETAILS = ("name", "description", "title", "keep_runs")


def details_of(workflow: Workflow) -> dict[str, str] | None:
    """None while the draft's source cannot be read."""
    document = check_source(workflow.draft).document
    if not isinstance(document, dict):
        return None
    return {key: as_text(document.get(key)) for key in DETAILS}


def save_details(
    member: Member, workflow: Workflow, typed: Mapping[str, str], revision: int
) -> None:
    """An empty one goes back to its default. An unchanged one stays as it was written."""
    if (before := details_of(workflow)) is None:
        raise Invalid("unreadable_draft", "The draft cannot be read. Mend its source first.")
    changed = {k: typed[k].strip() for k in DETAILS if typed[k].split() != before[k].split()}
    if not changed:
        return
    document = {**check_source(workflow.draft).document, **changed}
    document = {key: value for key, value in document.items() if changed.get(key) != ""}
    document |= {key: document.pop(key) for key in ("nodes", "rule") if key in document}
    source = with_comments_of(workflow.draft, write_source(document))
    for fault in check_source(source).faults:
        if fault.path and fault.path[0] in changed:
            raise Invalid(fault.code, fault.message, field=str(fault.path[0]))
    save_draft(member, workflow.slug, source, revision=revision)
