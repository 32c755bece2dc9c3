from functools import cache
from zoneinfo import available_timezones

from jobs.flow.suggestions import did_you_mean
from jobs.refusals import Invalid
from models.database import transaction
from models.member import Language, Member


@cache
def timezones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def update_profile(member: Member, *, name: str, language: Language, timezone: str) -> None:
    if timezone not in timezones():
        message = f"Unknown time zone '{timezone}'.{did_you_mean(timezone, timezones())}"
        raise Invalid("bad_timezone", message, field="timezone")
    with transaction():
        member.name, member.language, member.timezone = name.strip()[:100], language, timezone
