"""Finds the members that a step names, by address or by role."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, select

from models.database import db, once_per_transaction
from models.member import Member

_ACTIVE = (
    select(Member.id, Member.email, Member.role)
    .where(Member.organisation_id == bindparam("organisation"), Member.active)
    .order_by(Member.id)
)


def members_named(organisation_id: int, names: Sequence[str]) -> list[Any]:
    """The active ones, each with its `id` and `email`."""
    everyone = once_per_transaction(
        ("members", organisation_id),
        lambda: db.session.execute(_ACTIVE, {"organisation": organisation_id}).all(),
    )
    wanted = {name.strip().lower() for name in names}
    return [member for member in everyone if member.email in wanted or member.role in wanted]
