"""Record types, compiled. `jobs.workflows.record_types` defines them, as it knows the rules."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Text, bindparam, select, type_coerce

from jobs.accounts.permissions import require
from jobs.flow.record_types import Definition
from jobs.flow.suggestions import did_you_mean
from jobs.refusals import NotFound
from models.database import db, once_per_transaction
from models.member import Member
from models.role import Permission
from models.tables import record_types
from models.values import loads

_OF_ORGANISATION = (
    select(
        *record_types.c["id", "organisation_id", "slug"],
        type_coerce(record_types.c.definition, Text),
    )
    .where(record_types.c.organisation_id == bindparam("organisation"))
    .order_by(record_types.c.slug)
)
# Keeps the definitions from changing until the transaction ends, and blocks no other save.
_HELD = _OF_ORGANISATION.with_for_update(read=True, key_share=True)


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    id: int
    organisation_id: int
    slug: str
    definition: Definition

    def number(self, count: int) -> str:
        prefix = self.definition.number_prefix
        return f"{f'{self.slug[:3].upper()}-' if prefix is None else prefix}{count:05}"


def kinds_of(organisation_id: int) -> dict[str, Kind]:
    """By slug."""

    def load() -> dict[str, Kind]:
        query = _HELD if db.session.info.get("writing") else _OF_ORGANISATION
        rows = db.session.connection().execute(query, {"organisation": organisation_id})
        return {row.slug: _compiled(*row) for row in rows}

    return once_per_transaction(("kinds", organisation_id), load)


def kind_named(organisation_id: int, slug: str) -> Kind:
    kinds = kinds_of(organisation_id)
    if slug not in kinds:
        raise NotFound("not_found", f"There is no record type '{slug}'.{did_you_mean(slug, kinds)}")
    return kinds[slug]


def kind_of(record: Any) -> Kind:
    return next(k for k in kinds_of(record.organisation_id).values() if k.id == record.type_id)


def get_kind(member: Member, slug: str) -> Kind:
    require(member, Permission.VIEW_RECORDS)
    return kind_named(member.organisation_id, slug)


def list_kinds(member: Member) -> list[Kind]:
    require(member, Permission.VIEW_RECORDS)
    return list(kinds_of(member.organisation_id).values())


@lru_cache(maxsize=1024)
def _compiled(type_id: int, organisation_id: int, slug: str, definition: str) -> Kind:
    return Kind(type_id, organisation_id, slug, Definition.model_validate(loads(definition)))
