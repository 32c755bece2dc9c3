"""Static files, at an address that changes when any of them does, so browsers can keep them."""

import hashlib
from functools import cache, lru_cache
from pathlib import Path

from flask import Blueprint, Response, request, send_from_directory, url_for

_FOLDER = Path(__file__).parents[1] / "static"
_A_YEAR = 365 * 24 * 3600

files = Blueprint("assets", __name__)


@files.get("/assets/<release>/<path:name>")
def asset(release: str, name: str) -> Response:
    return send_from_directory(_FOLDER, name, max_age=_A_YEAR if release == _release() else 0)


def asset_url(name: str) -> str:
    return _address(request.script_root, name)


@lru_cache(256)
def _address(root: str, name: str) -> str:
    """Kept, since a large graph asks for the same sprite hundreds of times."""
    return url_for("assets.asset", release=_release(), name=name)


@cache
def _release() -> str:
    contents = (path.read_bytes() for path in sorted(_FOLDER.rglob("*.*")))
    return hashlib.sha256(b"".join(contents)).hexdigest()[:10]
