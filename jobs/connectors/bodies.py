"""Reads the body of an incoming request into a JSON value and its files."""

import codecs
import re
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from jobs.flow.reading import read_json
from jobs.refusals import Unreadable

# Ten times the default of Django and PHP, and still read in a fraction of a second.
MAX_FIELDS = 10_000

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
BINARY = "application/octet-stream"

_TEXT_TYPE = re.compile(r"|text/.*|.*[/+-](xml|yaml|ndjson|jsonl|csv|javascript|graphql|jwt)")
_OPENS_LIKE_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")
# Python also has codecs that are no character sets, and that can be slow or yield surrogates.
_CHARACTER_SET = re.compile(r"utf-(16|32)|iso|cp\d|mac-|koi8|euc|shift_jis|gb|big5|tis")


@dataclass(frozen=True, slots=True)
class Upload:
    field: str
    name: str
    type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Body:
    value: Any
    files: list[Upload] = field(default_factory=list)


def read_body(content_type: str, raw: bytes) -> Body:
    if not raw:
        return Body(None)
    mimetype, options = media_type(content_type)
    if is_json(mimetype):
        return Body(read_json(raw))
    if mimetype == FORM and _OPENS_LIKE_JSON.match(raw):  # what `curl -d` sends
        return Body(read_json(raw))
    if mimetype in (FORM, MULTIPART):
        return _read_form(mimetype, options, raw)
    if _TEXT_TYPE.fullmatch(mimetype):
        try:
            return Body(_json_or_text(raw.decode(text_codec(options))))
        except UnicodeDecodeError:
            pass  # kept byte for byte, as a file
    return Body(None, [Upload("body", "body", mimetype or BINARY, raw)])


def fields_as_map(fields: MultiDict[str, str]) -> dict[str, Any]:
    """A key that is repeated holds a list."""
    return {name: values if len(values) > 1 else values[0] for name, values in fields.lists()}


def media_type(content_type: str) -> tuple[str, dict[str, str]]:
    mimetype, options = parse_options_header(content_type)
    return mimetype.lower(), options


def is_json(mimetype: str) -> bool:
    return mimetype.endswith(("/json", "+json"))


def text_codec(options: dict[str, str]) -> str:
    """The codec for a content type's charset: UTF-8 unless it names another that is known."""
    try:
        name = codecs.lookup(options.get("charset", "utf-8")).name
    except (LookupError, ValueError):
        return "utf-8-sig"
    return name if _CHARACTER_SET.match(name) else "utf-8-sig"


def _json_or_text(text: str) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return read_json(text)
    except Unreadable:
        return text  # such as "[alert] disk full"


def _read_form(mimetype: str, options: dict[str, str], raw: bytes) -> Body:
    too_many = Unreadable("too_many_fields", f"The form has more than {MAX_FIELDS:,} fields.")
    if mimetype == FORM and raw.count(b"&") >= MAX_FIELDS:  # Werkzeug counts only parts
        raise too_many
    parser = FormDataParser(_in_memory, silent=False, max_form_parts=MAX_FIELDS)
    try:
        _, fields, files = parser.parse(BytesIO(raw), mimetype, len(raw), options)
    except RequestEntityTooLarge:
        raise too_many from None
    except UnicodeError:
        raise _bad_form(mimetype, "it holds text that is not UTF-8") from None
    except ValueError as error:
        # Werkzeug words an early end by the state of its parser, which tells a sender nothing.
        cut_short = "cannot parse beyond" in str(error)
        cause = "it ends before its closing boundary" if cut_short else str(error).lower()
        raise _bad_form(mimetype, cause) from None
    if not all(isinstance(name, str) for name in (*fields, *files)):
        raise _bad_form(mimetype, "one of its parts has no name")
    uploads = [
        Upload(name, file.filename or "", file.mimetype or BINARY, file.read())
        for name, file in files.items(multi=True)
    ]
    # A browser sends a nameless, empty file for an input that was left blank.
    return Body(fields_as_map(fields), [each for each in uploads if each.name or each.content])


def _in_memory(*_: Any, **__: Any) -> BytesIO:
    return BytesIO()


def _bad_form(mimetype: str, cause: str) -> Unreadable:
    return Unreadable("bad_form", f"The body is not valid {mimetype}: {cause}.")
