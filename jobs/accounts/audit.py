"""The audit log. An entry is written in the transaction of its act, so both last or neither."""

from dataclasses import dataclass

from jobs.accounts.permissions import require
from models.audit import Act, AuditEntry, Via
from models.database import db
from models.member import Member
from models.paging import DEFAULT_LIMIT, Page, newest_first
from models.role import Permission


@dataclass(frozen=True, slots=True)
class Origin:
    via: Via = Via.COMMAND
    address: str | None = None


def audit(member: Member, act: Act, subject: str | int = "", detail: str = "") -> None:
    """Call it inside the act's `transaction()`. Admins read `detail`: no secret, and no mail."""
    audit_in(member.organisation_id, member, act, subject, detail)


def audit_in(
    organisation_id: int, actor: Member | None, act: Act, subject: str | int = "", detail: str = ""
) -> None:
    """Without an `actor`, it was the operator, who answers to no role."""
    assert db.session.info.get("writing"), "an act is audited inside its own transaction"
    db.session.add(
        AuditEntry(
            organisation_id=organisation_id,
            actor=actor.email if actor else None,
            act=act,
            subject=str(subject),
            detail=detail,
            via=origin().via,
            address=origin().address,
        )
    )


def note_origin(request: Origin) -> None:
    """For the entries of this request, which has a database session of its own."""
    db.session.info["origin"] = request


def origin() -> Origin:
    noted: Origin = db.session.info.get("origin", Origin())
    return noted


def audit_entries(
    admin: Member,
    *,
    act: Act | None = None,
    actor: str | None = None,
    subject: str | None = None,
    cursor: int | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Page[AuditEntry]:
    require(admin, Permission.MANAGE_MEMBERS)
    wanted = {
        "act": act,
        "actor": actor and actor.strip().lower(),
        "subject": subject and subject.strip(),
    }
    query = AuditEntry.within(admin.organisation_id)
    query = query.filter_by(**{name: value for name, value in wanted.items() if value})
    return newest_first(query, AuditEntry.id, cursor, limit)
