"""Files up and down, for the `http` node."""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from mimetypes import guess_extension
from typing import Any
from urllib.parse import unquote

from urllib3 import encode_multipart_formdata
from werkzeug.http import parse_options_header

from jobs.connectors.bodies import BINARY, is_json, media_type
from jobs.connectors.http.messages import Response
from jobs.connectors.http.urls import as_pairs
from jobs.connectors.redaction import redact
from jobs.flow.declaration import Context
from jobs.flow.failures import PermanentError
from jobs.flow.outcomes import ProducedFile
from jobs.mail.parsing import Attachment
from jobs.nodes.run_files import as_file_name, files_named


def one_file(context: Context, named: Sequence[Any]) -> Attachment:
    files = files_named(context, named)
    if len(files) != 1:
        message = f"'file' must name one file, and names {len(files)}."
        raise PermanentError("not_one_file", message, hint="Loop over them, or use 'files'.")
    return files[0]


def multipart(
    context: Context, form: Mapping[str, Any], files: Mapping[str, Sequence[Any]]
) -> tuple[str, bytes]:
    parts: list[tuple[str, Any]] = list(as_pairs(form))
    for field, named in files.items():
        parts += [(field, (it.name, it.content, type_of(it))) for it in files_named(context, named)]
    # Every attempt must send the same bytes, and a file's author must not guess the boundary.
    boundary = sha256(f"boundary {context.idempotency_key}".encode()).hexdigest()
    body, content_type = encode_multipart_formdata(parts, boundary)
    return content_type, body


def type_of(file: Attachment) -> str:
    return _plain_type(file.type)


def described(file: Attachment | ProducedFile) -> dict[str, Any]:
    return {"name": file.name, "type": file.type, "size": len(file.content)}


def downloaded(response: Response, chosen_name: str | None, context: Context) -> ProducedFile:
    kind = _plain_type(media_type(response.headers.get("content-type", ""))[0])
    # Headers are read as Latin-1, and servers write a name in UTF-8.
    disposition = response.headers.get("content-disposition", "").encode("latin-1")
    offered = parse_options_header(disposition.decode(errors="replace"))[1].get("filename")
    name = offered or unquote((response.request.url.path or "").rpartition("/")[2])
    name = as_file_name(redact(chosen_name or name, context.connection)) or "download"
    if "." not in name and not chosen_name and kind != BINARY:
        name += guess_extension(kind) or ""
    content = response.content
    if context.connection and (kind.startswith("text/") or is_json(kind)):
        content = redact(content.decode("latin-1"), context.connection).encode("latin-1")
    return ProducedFile(name, kind, content)


def _plain_type(given: str) -> str:
    """It comes from outside, and goes into a header."""
    return given if re.fullmatch(r"[\w.+-]{1,127}/[\w.+-]{1,127}", given, re.ASCII) else BINARY
