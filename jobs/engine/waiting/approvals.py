"""The engine's side of an approval: putting the question, and its expiry."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, insert, update

from jobs.accounts.members import active_members
from jobs.accounts.roles import roles_of
from jobs.engine.lease import Claim, StepKey
from jobs.flow.failures import PermanentError
from jobs.flow.outcomes import AskPeople
from jobs.flow.surroundings import unknown_person
from models.approval import ApprovalStatus
from models.bulk import Bulk, matching
from models.database import db
from models.tables import approvals
from models.workflow import Version

_expire = Bulk(
    approvals,
    ["run_id", "node"],
    lambda rows: (
        update(approvals)
        .where(matching(approvals, rows, "run_id", "node"), approvals.c.closed_at.is_(None))
        .values(status=ApprovalStatus.EXPIRED, closed_at=approvals.c.expires_at)
    ),
)


def ask(connection: Connection, claim: Claim, request: AskPeople, until: datetime) -> None:
    question = {
        "organisation_id": claim.program.organisation_id,
        "run_id": claim.run.id,
        "node": claim.node.name,
        "status": ApprovalStatus.PENDING,
        "title": request.title,
        "details": request.details,
        "approvers": _approvers(claim, request),
        "form": [field.model_dump(exclude_defaults=True) for field in request.form],
        "expires_at": until,
    }
    connection.execute(insert(approvals), question)


def _approvers(claim: Claim, request: AskPeople) -> list[str]:
    """Roles stay roles, so whoever holds one when the time comes can decide."""
    organisation_id = claim.program.organisation_id
    if not request.approvers:
        return [db.session.get_one(Version, claim.program.version_id).owner.email, "admin"]
    known = {*roles_of(organisation_id), *(each.email for each in active_members(organisation_id))}
    problems = [unknown_person(name, known) for name in request.approvers]
    # One approver who has left must not stop the others from being asked.
    if all(problems):
        raise PermanentError("unknown_approver", f"Nobody can decide. {problems[0]}")
    return list(dict.fromkeys(name.lower() for name in request.approvers))


def expire(connection: Connection, keys: Iterable[StepKey]) -> None:
    _expire(connection, ({"run_id": run_id, "node": node} for run_id, node in keys))
