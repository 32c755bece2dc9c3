"""Any OpenAI-compatible endpoint, hosted or local: the connection, and one chat completion."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from jobs.connectors.connection_types import (
    Address,
    ConnectionType,
    Line,
    RateLimit,
    Token,
    optional,
    rate_limit,
)
from jobs.connectors.http.messages import Response
from jobs.connectors.http.session import Session, json_in, json_request, unexpected
from jobs.connectors.http.statuses import QUOTED_CHARACTERS, describe, raise_for_status
from jobs.connectors.redaction import redact
from jobs.flow.failures import PermanentError, RefusedError, TemporaryError

_BILLING = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
}
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}
# Reasoning models refuse the first, and some servers the second. The answer is checked anyway.
_DISPENSABLE = ("temperature", "response_format")
_SHORTEN = "Send less text, or choose a model with a longer context."

# The addresses and models that have refused a temperature, which saves a refused call each time.
_fixed_temperature: set[tuple[str, str]] = set()


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    model: str
    input_tokens: int | None
    output_tokens: int | None


class LanguageModel(ConnectionType):
    kind = "openai"
    label = "Language model"
    description = "Any OpenAI-compatible endpoint, hosted or on a machine of your own."

    api_url: Address = Field(
        title="API address",
        description="All that comes before /chat/completions, such as https://api.openai.com/v1. "
        "The text that a step reads is sent here.",
    )
    model: Line = Field(
        min_length=1, title="Model", description="The one that steps use unless they name another."
    )
    api_key: Token | None = optional("API key", "A local server may need none.")
    rate_limit: RateLimit = rate_limit()

    @classmethod
    def test(cls, session: Session) -> str:
        messages = [{"role": "user", "content": "Reply with the one word: ready"}]
        return f"{complete(session, None, {'messages': messages}).model} answered."


def complete(session: Session, model: str | None, asked: dict[str, Any]) -> Completion:
    connection = session.connection
    base = connection.settings["api_url"].rstrip("/").removesuffix("/chat/completions")
    model = model or str(connection.settings["model"])
    body = {"model": model, **asked}
    if (base, model) not in _fixed_temperature:
        body["temperature"] = 0
    last_dropped = None
    while True:
        url, key = f"{base}/chat/completions", connection.secrets.get("api_key")
        response = session.send(json_request("POST", url, token=key, json=body))
        said = response.text() if response.status in (400, 422) else ""
        refused = next((name for name in _DISPENSABLE if name in body and name in said), None)
        if refused is None:
            break
        del body[refused]
        last_dropped = refused
    _check(response, session)
    # An error may merely quote the request, so only a success shows what was at fault.
    if last_dropped == "temperature":
        _fixed_temperature.add((base, model))
    return _completion(response, session, model)


def _check(response: Response, session: Session) -> None:
    if response.status < 300:
        return
    error = json_in(response).get("error")
    names = {str(error.get(key)) for key in ("type", "code")} if isinstance(error, dict) else set()
    message = describe(response, session.connection)
    if names & _BILLING:
        hint = "Add credit or raise the spending limit with the provider, and retry."
        raise RefusedError("billing", message, hint=hint)
    if names & _TOO_LONG:
        raise RefusedError("text_too_long", message, hint=_SHORTEN)
    if response.status == 404:
        hint = "Check the model's name, and the API address, which usually ends in /v1."
        raise RefusedError("no_model", message, hint=hint)
    should_retry = response.headers.get("x-should-retry")
    if response.status != 429 and should_retry in ("true", "false"):
        failure = TemporaryError if should_retry == "true" else PermanentError
        raise failure(f"http_{response.status}", message)
    raise_for_status(response.request, response, session.connection)


def _completion(response: Response, session: Session, model: str) -> Completion:
    answer = json_in(response)
    match answer:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            ending = choice.get("finish_reason")
        case _:
            raise unexpected(response)
    if message.get("refusal") or ending == "content_filter":
        said = redact(str(message.get("refusal") or "its content filter"), session.connection)
        hint = "Give the step an error branch, so that a person deals with such text."
        raise PermanentError(
            "model_refused", f"{model} refused: {said[:QUOTED_CHARACTERS]}", hint=hint
        )
    if ending == "length":
        cause = f"{model} ran out of tokens before the end of its answer."
        raise PermanentError("answer_cut_short", cause, hint=_SHORTEN)
    usage = given if isinstance(given := answer.get("usage"), dict) else {}
    used = [
        n if type(n := usage.get(k)) is int else None
        for k in ("prompt_tokens", "completion_tokens")
    ]
    text = content if isinstance(content := message.get("content"), str) else ""
    return Completion(text, str(answer.get("model") or model)[:200], *used)
