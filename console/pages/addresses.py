"""Reads a page's address, and writes its neighbours'. Every filter and panel is in the address."""

import re
from enum import StrEnum
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import htmx_flask
from flask import request
from werkzeug.routing import IntegerConverter

from jobs.refusals import Unreadable

Choice = TypeVar("Choice", bound=StrEnum)

# Browsers read a second slash, a backslash or a control character as the start of another host.
_OWN_PATH = re.compile(r"/(?!/)[\w./?=&%+~-]*", re.ASCII)


class RowId(IntegerConverter):
    """A number that a 64-bit column can hold."""

    regex = r"[0-9]{1,18}"


def number_argument(name: str) -> int | None:
    text = request.args.get(name)
    if text and not re.fullmatch(RowId.regex, text):
        raise bad_argument(name)
    return int(text) if text else None


def choice_argument(name: str, choices: type[Choice]) -> Choice | None:
    text = request.args.get(name)
    try:
        return choices(text) if text else None
    except ValueError:
        raise bad_argument(name) from None


def cursor() -> int | None:
    return number_argument("cursor")


def bad_argument(name: str) -> Unreadable:
    return Unreadable("bad_address", f"The '{name}' in this address is not valid.")


def here(**changes: object) -> str:
    """This page's address, with some arguments changed. None removes one."""
    arguments = {**request.args.to_dict(), **changes}
    query = urlencode({name: value for name, value in arguments.items() if value})
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")


def next_or(otherwise: str) -> str:
    """Where the address says to go afterwards, if that is one of our own pages."""
    wanted = request.args.get("next", "")
    return wanted if _OWN_PATH.fullmatch(wanted) else otherwise


def htmx() -> Any:
    """The request's htmx headers. False for an ordinary request."""
    return htmx_flask.request.htmx
