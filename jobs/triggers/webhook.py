"""A request to a webhook's address. It is answered only once its event has been committed."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import bindparam, insert, select
from sqlalchemy.exc import IntegrityError
from werkzeug import Request

from jobs.connectors.bodies import Upload, fields_as_map, read_body
from jobs.connectors.connections import decrypt
from jobs.connectors.inbound import body_of
from jobs.connectors.signatures import PROVIDERS
from jobs.engine.dispatch import Delivery, delivery_key, dispatch
from jobs.engine.listeners import PUBLISHED, Listener, listeners_in
from jobs.flow.expressions import as_text
from jobs.flow.failures import StepError
from jobs.flow.reading import read_json
from jobs.refusals import NotFound, TooLarge, Unauthenticated, Unreadable
from jobs.triggers.refused import note_refusal
from models import clock
from models.database import db, transaction
from models.event import EventKind, VerdictKind
from models.tables import connections, files, webhooks, workflows

_CREDENTIAL_HEADERS = frozenset(
    {"authorization", "proxy-authorization", "cookie", "x-api-key", "x-gitlab-token"}
)

_BY_TOKEN = (
    PUBLISHED.add_columns(webhooks.c.node)
    .join(webhooks, webhooks.c.workflow_id == workflows.c.id)
    .where(webhooks.c.token == bindparam("token"))
)
_SIGNING_SECRET = select(connections).where(
    connections.c.organisation_id == bindparam("organisation_id"),
    connections.c.slug == bindparam("slug"),
    connections.c.type == "secret",
)


@dataclass(frozen=True, slots=True)
class Handshake:
    """Slack tests an address by sending a challenge for it to echo."""

    challenge: str


def receive(token: str, request: Request) -> Delivery | Handshake:
    listener = _listener_at(token)
    headers = {name.lower(): value for name, value in request.headers}
    try:
        raw = body_of(request)
        _check_signature(listener, headers, raw)
        body = read_body(headers.get("content-type", ""), raw)
        value = _unwrapped(listener, body.value)
        query = fields_as_map(request.args)
    except (TooLarge, Unauthenticated, Unreadable) as refusal:
        note_refusal(listener, refusal)
        raise
    if handshake := _handshake(listener, value):
        return handshake
    payload = {
        "body": value,
        "headers": {k: v for k, v in headers.items() if k not in _CREDENTIAL_HEADERS},
        "query": query,
        "files": [
            {"field": each.field, "name": each.name, "type": each.type, "size": len(each.content)}
            for each in body.files
        ],
    }
    delivery = _identified(Delivery(EventKind.WEBHOOK, listener, payload), headers)
    try:
        return _store(replace(delivery), body.files)
    except IntegrityError:  # the same delivery arrived twice at once, or its workflow was deleted
        _listener_at(token)
        return _store(delivery, body.files)


def _listener_at(token: str) -> Listener:
    row = db.session.execute(_BY_TOKEN, {"token": token}).first()
    if listener := row and listeners_in(row, "trigger.webhook").get(row.node):
        # A slow sender must not hold a database connection while its body trickles in.
        db.session.rollback()
        return listener
    raise NotFound("not_found", "No published workflow listens at this address.")


def _check_signature(listener: Listener, headers: dict[str, str], raw: bytes) -> None:
    trigger = listener.node.settings.fixed
    if not trigger.provider:
        return
    wanted = {"organisation_id": listener.program.organisation_id, "slug": trigger.connection}
    stored = db.session.execute(_SIGNING_SECRET, wanted).first()
    if stored is None:
        raise Unauthenticated("bad_signature", "This webhook's signing secret has been removed.")
    try:
        secret = decrypt(stored).secrets["secret"]
    except StepError as error:
        raise Unauthenticated("bad_signature", error.message) from None
    PROVIDERS[trigger.provider].verify(secret, headers, raw, clock.now())


def _unwrapped(listener: Listener, body: Any) -> Any:
    """GitHub's default content type is a form whose one field holds the JSON."""
    is_github = listener.node.settings.fixed.provider == "github"
    wrapped = body.get("payload") if isinstance(body, dict) and len(body) == 1 else None
    return read_json(wrapped) if is_github and isinstance(wrapped, str) else body


def _handshake(listener: Listener, body: Any) -> Handshake | None:
    if listener.node.settings.fixed.provider != "slack" or not isinstance(body, dict):
        return None
    is_challenge = body.get("type") == "url_verification"
    return Handshake(as_text(body.get("challenge"))) if is_challenge else None


def _identified(delivery: Delivery, headers: dict[str, str]) -> Delivery:
    listener, payload = delivery.listener, delivery.payload or {}
    trigger = listener.node.settings.fixed
    identifier = None
    if trigger.delivery_id:
        try:
            identifier = as_text(trigger.delivery_id.evaluate(listener.scope(payload)))
        except StepError as error:
            reason = f"The delivery_id could not be worked out. {error.message}"
            return replace(delivery, verdict=VerdictKind.CONDITION_ERROR, reason=reason)
    elif trigger.provider:
        identifier = PROVIDERS[trigger.provider].delivery_id(headers, payload["body"])
    return replace(delivery, key=delivery_key(listener, identifier)) if identifier else delivery


def _store(delivery: Delivery, uploads: list[Upload]) -> Delivery:
    with transaction() as connection:
        dispatch(connection, [delivery])
        for position, upload in enumerate(uploads):
            connection.execute(
                insert(files).values(
                    organisation_id=delivery.listener.program.organisation_id,
                    event_id=delivery.event_id,
                    position=position,
                    name=upload.name,
                    type=upload.type,
                    content=upload.content,
                )
            )
    return delivery
