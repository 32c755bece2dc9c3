"""Calls a URL."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from jobs.connectors.bodies import FORM
from jobs.connectors.http.authentication import send_signed_in, user_in, wrong_host
from jobs.connectors.http.client import send
from jobs.connectors.http.messages import READ_METHODS, Request
from jobs.connectors.http.session import Session
from jobs.connectors.http.statuses import raise_for_status
from jobs.connectors.http.urls import read_url, shown, urlencoded, with_query
from jobs.connectors.redaction import MASK, redact
from jobs.flow.declaration import Context, EffectClass, NodeType
from jobs.flow.failures import PermanentError
from jobs.flow.fields import ConnectionSlug, Settings, Text
from jobs.flow.outcomes import Done, Effect
from models.values import dumps

BODY_SETTINGS = ("json", "form", "body")


def _checked_url(text: str) -> str:
    read_url(text)
    return text


Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value),
]


class HttpSettings(Settings):
    url: Annotated[Text, AfterValidator(_checked_url)] = Field(
        description="The address to call, starting with https:// or http://."
    )
    method: Method | None = Field(None, description="GET by default, or POST if there is a body.")
    headers: dict[Text, Text | None] = Field(
        default_factory=dict, description="Headers to send. One that is null is left out."
    )
    query: dict[Text, Any] = Field(
        default_factory=dict,
        description="Added to the URL's query. A list repeats its key, and null is left out.",
    )
    # Aliased, because pydantic's models have a method named `json`.
    json_: Any = Field(None, alias="json", description="A value to send as JSON.")
    form: dict[Text, Any] | None = Field(None, description="Fields to send as a form.")
    body: Text | None = Field(
        None, description="Text to send as it is. Give its Content-Type in the headers."
    )
    connection: ConnectionSlug = Field(
        None, description="The connection to sign in with. The URL must be on its host."
    )
    idempotent: bool = Field(
        True,
        description="Set to false if the service ignores Idempotency-Key and a repeat would do "
        "harm. A call that may have arrived is then never sent again automatically.",
    )

    @model_validator(mode="before")
    @classmethod
    def _has_one_body(cls, written: Any) -> Any:
        if isinstance(written, dict):
            given = [name for name in BODY_SETTINGS if written.get(name) is not None]
            if len(given) > 1:
                raise ValueError(f"A request has one body, but this has {' and '.join(given)}.")
        return written


def run(settings: HttpSettings, context: Context) -> Done:
    try:
        request = _request(settings, context)
        if context.connection:
            response = send_signed_in(Session.of(context), request)
        else:
            response = send(request, context.timeout)
    except UnicodeEncodeError:
        message = "The request holds half of a surrogate pair, which cannot be sent as UTF-8."
        raise PermanentError("bad_text", message) from None
    raise_for_status(request, response, context.connection)

    call = redact(f"{request.method} {shown(request.url)}", context.connection)
    answered = f"{call} answered {response.status}"
    data = {
        "status": response.status,
        "headers": {k: MASK if k == "set-cookie" else v for k, v in response.headers.items()},
        "body": response.value(),
        "summary": context.say(en=f"{answered}.", fr=f"{call} a répondu {response.status}."),
    }
    return Done("out", data, [Effect("http", answered)])


def _request(settings: HttpSettings, context: Context) -> Request:
    url = with_query(read_url(settings.url), settings.query)
    content_type, body = _body(settings)
    method = settings.method or ("GET" if body is None else "POST")
    headers = {"User-Agent": "Runwell", "Accept": "*/*", "Accept-Encoding": "gzip"}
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
        headers[name] = value
    secrets = user_in(url)
    return Request(method, url, headers, body, secrets, repeatable=settings.idempotent)


def _body(settings: HttpSettings) -> tuple[str | None, bytes | None]:
    if settings.form is not None:
        return FORM, urlencoded(settings.form).encode()
    if settings.body is not None:
        return "text/plain; charset=utf-8", settings.body.encode()
    if "json_" in settings.model_fields_set:  # null is JSON too
        return "application/json", dumps(settings.json_).encode()
    return None, None


def _gist(written: Mapping[str, Any]) -> str:
    has_body = any(name in written for name in BODY_SETTINGS)
    method = str(written.get("method") or ("POST" if has_body else "GET"))
    place = re.sub(r"(?is)^https?://([^/?#]*@)?|[?#].*", "", str(written.get("url", "")).strip())
    return f"{method if '{' in method else method.upper()} {place}".strip()


node = NodeType(
    name="http",
    label="HTTP request",
    description="Calls a URL, and hands its answer to later nodes.",
    icon="globe",
    settings=HttpSettings,
    run=run,
    effect=EffectClass.IDEMPOTENT,
    acts_once=lambda settings: not settings.idempotent,
    connection_types=("bearer", "basic", "header", "oauth2"),
    outputs={
        "status": "The answer's status code.",
        "headers": "The answer's headers, with names in lower case.",
        "body": "The answer's body: a value if it is JSON, else text; null if it is empty.",
    },
    gist=_gist,
)
