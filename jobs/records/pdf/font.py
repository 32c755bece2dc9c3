"""Noto Sans, and which text it can show."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from jobs.flow.failures import PermanentError

REGULAR, BOLD = "NotoSans-Regular", "NotoSans-Bold"
_FACES = (REGULAR, BOLD, "NotoSans-Italic", "NotoSans-BoldItalic")
# The font has no minus sign, and ReportLab would break a line at a narrow no-break space.
_STAND_INS = str.maketrans({"\u2212": "–", "\u202f": "\u00a0", "\u2007": "\u00a0"})
# Soft hyphens, joiners and marks of direction, which come along when text is pasted.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]")


@cache
def load_font() -> frozenset[str]:
    """Gives the characters that every face has. Only a process that needs the font reads it."""
    from reportlab.pdfbase import pdfmetrics, ttfonts  # noqa: PLC0415 (ReportLab is large)

    faces = [
        ttfonts.TTFont(name, Path(__file__).parent / "fonts" / f"{name}.ttf") for name in _FACES
    ]
    for face in faces:
        pdfmetrics.registerFont(face)
    pdfmetrics.registerFontFamily(REGULAR, *_FACES)
    shared = set.intersection(*(set(face.face.charToGlyph) for face in faces))
    return frozenset(filter(str.isprintable, map(chr, shared))) - {"\ufffd"}


def printable(text: str) -> str:
    """The text as it will be drawn. Raises PermanentError, where a PDF would show a gap."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text).translate(_STAND_INS))
    if lacking := {each for each in set(text) - load_font() if not each.isspace()}:
        place = min(map(text.index, lacking))
        code, around = ord(text[place]), " ".join(text[max(place - 20, 0) : place + 20].split())
        name = unicodedata.name(text[place], "a control character").lower()
        message = f"The document's font has no U+{code:04X} ({name}), as in {around!r}."
        hint = "Documents can show Latin, Greek and Cyrillic letters, and currency signs."
        raise PermanentError("missing_character", message, hint=hint)
    return text
