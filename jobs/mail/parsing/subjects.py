"""What a subject is once the marks of replying and forwarding are taken off."""

import re

# As mail programs write them in English, the main European languages, Chinese and Japanese.
_PREFIXES = re.compile(
    r"""(?: \s*+
        (?: re|fwd?|auto|aw|wg|tr|rv|res|enc|sv|vs|vb|antw|doorst|rif|r|odp|pd|ynt
          | automatic\ reply|auto[ -]?reply|ответ|回复|回覆|答复|转发|轉寄|返信|転送 )
        \s*+ (?:[\[(]\d++[\])])? \s*+ [:\uff1a]
    )*+""",
    re.VERBOSE,
)


def base_subject(subject: str) -> str:
    """The same for every message of a conversation: in folded case, with single spaces."""
    return _PREFIXES.sub("", " ".join(subject.casefold().split()), count=1).strip()
