"""The audit log. An entry is written in the transaction of its act, so both last or neither."""

from jobs.accounts.permissions import require
from models.audit import Act, AuditEntry, Via
from models.database import db
from models.member import Member
from models.paging import DEFAULT_LIMIT, Page, newest_first
from models.role import Permission


def audit(member: Member, act: Act, subject: str | int = "", detail: str = "") -> None:
    """Call it inside the act's `transaction()`. Admins read `detail`: no secret, and no mail."""
    audit_in(member.organisation_id, member, act, subject, detail)


def audit_in(
    organisation_id: int, actor: Member | None, act: Act, subject: str | int = "", detail: str = ""
) -> None:
    """Without an `actor`, it was the operator, who answers to no role."""
    assert db.session.info.get("writing"), "an act is audited inside its own transaction"
    via, address = db.session.info.get("origin", (Via.COMMAND, None))
    db.session.add(
        AuditEntry(
            organisation_id=organisation_id,
            actor=actor.email if actor else None,
            act=act,
            subject=str(subject),
            detail=detail,
            via=via,
            address=address,
        )
    )


def note_origin(via: Via, address: str | None) -> None:
    """For the entries of this request, which has a database session of its own."""
    db.session.info["origin"] = via, address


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
    wanted = {"act": act, "actor": actor and actor.strip().lower(), "subject": subject}
    query = AuditEntry.within(admin.organisation_id)
    query = query.filter_by(**{name: value for name, value in wanted.items() if value})
    return newest_first(query, AuditEntry.id, cursor, limit)
