from jobs.refusals import Forbidden
from models.member import Member
from models.role import Permission


def require(member: Member, permission: Permission) -> None:
    if not member.can(permission):
        message = f"Your role does not have the permission '{permission}'. Ask an admin for it."
        raise Forbidden("forbidden", message)
