from jobs.flow.zones import zone_name
from jobs.refusals import Invalid
from models.database import transaction
from models.member import Language, Member


def update_profile(member: Member, *, name: str, language: Language, timezone: str) -> None:
    try:
        timezone = zone_name(timezone)
    except ValueError as error:
        raise Invalid("bad_timezone", str(error), field="timezone") from None
    with transaction():
        member.name, member.language, member.timezone = name.strip()[:100], language, timezone
