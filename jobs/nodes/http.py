"""Calls a URL."""

import re
import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from jobs.connectors.attempt import mark_leaving
from jobs.connectors.bodies import FORM
from jobs.connectors.http.authentication import check_host, send_signed_in, user_in, wrong_host
from jobs.connectors.http.client import send
from jobs.connectors.http.connection_types import HTTP_TYPES
from jobs.connectors.http.messages import READ_METHODS, USUAL_HEADERS, Request, Response
from jobs.connectors.http.paging import read_pages
from jobs.connectors.http.session import Session
from jobs.connectors.http.statuses import raise_for_status
from jobs.connectors.http.urls import read_url, shown, urlencoded, with_query
from jobs.connectors.redaction import MASK, redact
from jobs.flow.declaration import Context, EffectClass, NodeType
from jobs.flow.failures import PermanentError
from jobs.flow.outcomes import Done, Effect
from jobs.nodes.http_files import described, downloaded, multipart, one_file, type_of
from jobs.nodes.http_settings import BODY_SETTINGS, HttpSettings
from jobs.nodes.run_files import files_named
from models.values import dumps

_SECRET_HEADERS = frozenset({"authorization", "proxy-authorization", "cookie"})
# With one of these, some services take a GET for another method.
_OVERRIDE = re.compile(r"(?i)x-(http-)?method(-override)?|_method")


def run(settings: HttpSettings, context: Context) -> Done:
    try:
        request, call = _request(settings, context), _caller(context)
        if not settings.idempotent:
            mark_leaving()
        if settings.paging is None:
            return _done(settings, context, request, call(request))
        listing = read_pages(request, settings.paging, call, context.timeout, context.connection)
    except UnicodeEncodeError:
        message = "The request holds half of a surrogate pair, which cannot be sent as UTF-8."
        raise PermanentError("bad_text", message) from None
    done = _done(settings, context, request, listing.last)
    count, pages = len(listing.items), listing.pages
    summary = done.data["summary"] + context.say(
        en=f" Items: {count:,}. Pages: {pages:,}.", fr=f" Éléments : {count}. Pages : {pages}."
    )
    done.data = {**done.data, "items": listing.items, "pages": pages, "summary": summary}
    return done


def only_reads(settings: HttpSettings) -> bool:
    names = [*settings.headers, *settings.query, *re.findall(r"[?&]([^=&]+)=", settings.url)]
    return settings.verb in READ_METHODS and not any(map(_OVERRIDE.fullmatch, names))


def simulate(settings: HttpSettings, context: Context) -> Done:
    request = _request(settings, context)
    request.wire_headers()  # refuses what could not be sent
    if context.connection:
        check_host(context.connection, request.url)
    headers = {k: MASK if k.lower() in _SECRET_HEADERS else v for k, v in request.headers.items()}
    url = request.url._replace(auth=None, fragment=None).url
    sent = {"method": request.method, "url": url, "headers": headers}
    sent |= _shown_body(settings, context, request)
    done = _done(settings, context, request, Response(request, 200, {}, b""))
    call = f"{request.method} {shown(request.url)}"
    summary = context.say(en=f"{call} was not sent.", fr=f"{call} n’a pas été envoyé.")
    done.data = {
        **done.data,
        "summary": summary,
        **({"items": [], "pages": 0} if settings.paging else {}),
    }
    done.effects = [Effect("http", call, simulated=True, detail=redact(sent, context.connection))]
    return done


def _caller(context: Context) -> Callable[[Request], Response]:
    """All of its calls share the step's timeout."""
    session = context.connection and Session.of(context)
    deadline = time.monotonic() + context.timeout.total_seconds()

    def call(request: Request) -> Response:
        if session:
            response = send_signed_in(session, request)
        else:
            response = send(request, timedelta(seconds=deadline - time.monotonic()))
        raise_for_status(request, response, context.connection)
        return response

    return call


def _done(settings: HttpSettings, context: Context, request: Request, response: Response) -> Done:
    call = redact(f"{request.method} {shown(request.url)}", context.connection)
    answered = f"{call} answered {response.status}"
    files = [downloaded(response, settings.download_as, context)] if settings.downloads else []
    data = {
        "status": response.status,
        "headers": {k: MASK if k == "set-cookie" else v for k, v in response.headers.items()},
        "body": None if files else response.value(),
        **({"file": described(files[0])} if files else {}),
        "summary": context.say(en=f"{answered}.", fr=f"{call} a répondu {response.status}."),
    }
    return Done("out", data, [Effect("http", answered)], files)


def _request(settings: HttpSettings, context: Context) -> Request:
    url = with_query(read_url(settings.url), settings.query)
    content_type, body = _body(settings, context)
    method, headers = settings.verb, dict(USUAL_HEADERS)
    if content_type:
        headers["Content-Type"] = content_type
    if method not in READ_METHODS:
        headers["Idempotency-Key"] = context.idempotency_key
    for name, value in settings.headers.items():
        if value is None:
            continue
        # Behind a shared proxy, it is this header that decides who receives the secret.
        if context.connection and name.lower() == "host":
            raise wrong_host(context.connection, "the one in the Host header")
        # A multipart form's own Content-Type holds its boundary.
        if not (name.lower() == "content-type" and settings.files is not None):
            headers[name] = value
    secrets = user_in(url)
    return Request(method, url, headers, body, secrets, repeatable=settings.idempotent)


def _body(settings: HttpSettings, context: Context) -> tuple[str | None, bytes | None]:
    if settings.file is not None:
        file = one_file(context, settings.file)
        return type_of(file), file.content
    if settings.files is not None:
        return multipart(context, settings.form or {}, settings.files)
    if settings.form is not None:
        return FORM, urlencoded(settings.form).encode()
    if settings.body is not None:
        return "text/plain; charset=utf-8", settings.body.encode()
    if "json_" in settings.model_fields_set:  # null is JSON too
        return "application/json", dumps(settings.json_).encode()
    return None, None


def _shown_body(settings: HttpSettings, context: Context, request: Request) -> dict[str, Any]:
    if settings.file is not None:
        return {"file": described(one_file(context, settings.file))}
    if settings.files is not None:
        named = settings.files.items()
        files = {field: list(map(described, files_named(context, each))) for field, each in named}
        return {"form": settings.form or {}, "files": files}
    return {} if request.body is None else {"body": request.body.decode()}


def _gist(written: Mapping[str, Any]) -> str:
    has_body = any(name in written for name in BODY_SETTINGS)
    method = str(written.get("method") or ("POST" if has_body else "GET"))
    place = re.sub(r"(?is)^https?://([^/?#]*@)?|[?#].*", "", str(written.get("url", "")).strip())
    return f"{method if '{' in method else method.upper()} {place}".strip()


node = NodeType(
    name="http",
    label="HTTP request",
    description="Calls a URL, and hands its answer to later nodes.",
    aliases=("api", "rest", "fetch"),
    icon="globe",
    settings=HttpSettings,
    run=run,
    effect=EffectClass.IDEMPOTENT,
    only_reads=only_reads,
    simulate=simulate,
    safeguard="Every write carries the step's key as `Idempotency-Key`. If the service ignores "
    "that header, `idempotent: false` makes the step act only once.",
    connection_types=tuple(each.kind for each in HTTP_TYPES),
    outputs={
        "status": "The answer's status code.",
        "headers": "The answer's headers, with names in lower case.",
        "body": "The answer's body: a value if it is JSON, else text; null if it is empty.",
        "items": "With `paging`, the items of every page. The rest is then the last page's.",
        "pages": "With `paging`, how many were read.",
        "file": "With `download`, the file's `name`, `type` and `size`. `body` is then null.",
    },
    gist=_gist,
)
