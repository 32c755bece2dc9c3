from jobs.refusals import Forbidden
from models.member import Member


def require(member: Member, permission: str) -> None:
    if not member.can(permission):
        message = f"Your role does not have the permission '{permission}'. Ask an admin for it."
        raise Forbidden("forbidden", message)
