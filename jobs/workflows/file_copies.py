"""Remembers the texts that have passed between drafts and files.

Any other text was typed on one side and never reached the other, so writing over it loses work.
This is kept here and not beside the files, since CI pushes from a fresh checkout.
"""

from hashlib import sha256

from jobs.workflows.drafts import as_draft
from jobs.workflows.library import find_workflow
from models.database import db, transaction
from models.file_copy import FileCopy
from models.workflow import Workflow


def note_copy(workflow: Workflow, text: str) -> None:
    digests = _digests(text)
    with transaction():
        if find_workflow(workflow.organisation_id, workflow.slug, lock=True):
            for digest in digests:
                db.session.merge(FileCopy(workflow_id=workflow.id, digest=digest))


def would_be_lost(workflow: Workflow, text: str, replacement: str) -> bool:
    digest = _digest(text)
    return not (db.session.get(FileCopy, (workflow.id, digest)) or digest in _digests(replacement))


def _digests(text: str) -> set[str]:
    """A JSON file becomes a YAML draft."""
    return {_digest(text), _digest(as_draft(text))}


def _digest(text: str) -> str:
    return sha256(text.replace("\r\n", "\n").encode(errors="replace")).hexdigest()
