"""The name that a server gives to a download: by RFC 6266, and as browsers read the rest."""

from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote

from jobs.connectors.http.messages import Response

# Far more than any name needs. The standard library is slow over a hostile header.
_LONGEST_HEADER = 4096


def offered_name(response: Response) -> str:
    disposition = response.headers.get("content-disposition", "")[:_LONGEST_HEADER]
    return _name_in(disposition) or unquote(response.request.url.path.rpartition("/")[2])


def _name_in(disposition: str) -> str:
    # Mail's reader takes a name with spaces and no quotes whole, where an HTTP one stops short.
    message = Message()
    message["Content-Disposition"] = f"attachment; {disposition}"  # some servers give no type
    try:
        parameters = message.get_params([], "Content-Disposition")
    except TypeError:  # both numbered and unnumbered parts
        return ""
    names = [value for key, value in parameters if key.lower() == "filename"]
    for name in names:
        if isinstance(name, tuple) and name[2]:  # from `filename*`, which outranks `filename`
            return collapse_rfc2231_value((name[0] or "utf-8", "", name[2].strip('"')))
    return next((_plain(name) for name in names if isinstance(name, str)), "")


def _plain(name: str) -> str:
    """The standard says Latin-1. Servers also write UTF-8, percent escapes and mail's words."""
    if len(name) > 2 and name[0] == name[-1] == "'":
        name = name[1:-1]
    with suppress(UnicodeError, LookupError, HeaderParseError):
        if "=?" in name:
            return str(make_header(decode_header(name)))
        return unquote(name.encode("latin-1").decode(), errors="strict")
    return name
