from models.database import db
from models.organisation import Organisation


def lock_organisation(organisation_id: int) -> None:
    """Something new has no row to lock, so two who create it at once queue on this one."""
    db.session.get(Organisation, organisation_id, with_for_update={"key_share": True})
