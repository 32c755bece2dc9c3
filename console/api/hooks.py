"""The two addresses that need no token: webhooks, and the health check."""

from flask import Blueprint, Response, request
from sqlalchemy import select

from console.api.answers import json_response
from jobs.triggers.webhook import receive
from jobs.triggers.webhook_request import Handshake
from models.database import db

blueprint = Blueprint("hooks", __name__)


@blueprint.post("/hooks/<token>")
def webhook(token: str) -> Response:
    received = receive(token, request)
    if isinstance(received, Handshake):
        return json_response(received)
    answer = {"verdict": received.verdict, "run_id": received.run_id, "event_id": received.event_id}
    return json_response(answer, 202)


@blueprint.get("/healthz")
def healthz() -> Response:
    db.session.execute(select(1))
    db.session.close()
    return json_response({"status": "ok"})
