"""A stand-in for OpenAI's chat completions, which refuses what its strict mode refuses."""

import re
from dataclasses import replace

from jsonschema import Draft202012Validator

from models.values import dumps
from tests.support.remote import Remote, Reply

KEY = "sk-stand-in-0123456789"
PATH = "/v1/chat/completions"


def error(status, code, message="It went wrong.", param=None, **headers):
    body = {"error": {"message": message, "type": code, "code": code, "param": param}}
    return Reply(status, json=body, headers=headers)


def completion(content, finish_reason="stop", refusal=None):
    content = dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return Reply(
        json={
            "model": "mini-2027",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 1200, "completion_tokens": 7},
        }
    )


class LanguageModel(Remote):
    """The model `mini` takes everything, `thinker` no temperature, and `plain` no schema."""

    usage = None  # a function from the prompt's true count of tokens to what the server reports

    def connection(self, **more):
        return {
            "type": "openai",
            "api_url": f"{self.url}/v1",
            "model": "mini",
            "api_key": KEY,
            **more,
        }

    def says(self, *replies):
        self.answer(
            PATH, *(each if isinstance(each, Reply) else completion(each) for each in replies)
        )

    def _reply_to(self, request):
        if refusal := _refusal(request):
            self.requests.append(request)
        reply = refusal or super()._reply_to(request)
        if self.usage and not refusal:
            whole = sum(_tokens_in(message["content"]) for message in request.json["messages"])
            return replace(reply, json=reply.json | {"usage": self.usage(whole)})
        return reply


def _tokens_in(text):
    return len(re.findall(r"[A-Za-z]+|\S", text))


def _refusal(request):
    if (given := request.headers["Authorization"]) != f"Bearer {KEY}":
        return error(401, "invalid_api_key", f"Incorrect API key provided: {given}.")
    body = request.json
    if request.path != PATH or body["model"] not in ("mini", "thinker", "plain"):
        return error(404, "model_not_found", "The model does not exist.")
    if body["model"] == "thinker" and body.get("temperature", 1) != 1:
        return error(400, "unsupported_value", "Only the default (1) is supported.", "temperature")
    if sum(len(message["content"]) for message in body["messages"]) > 100_000:
        return error(400, "context_length_exceeded", "The messages are too long.", "messages")
    if wanted := body.get("response_format"):
        if body["model"] == "plain":
            return error(400, "invalid_request_error", "This response_format type is unavailable.")
        schema = wanted["json_schema"]["schema"]
        Draft202012Validator.check_schema(schema)
        if not (
            re.fullmatch(r"[\w-]{1,64}", wanted["json_schema"]["name"])
            and schema["type"] == "object"
            and schema["additionalProperties"] is False
            and schema["required"] == list(schema["properties"])
        ):
            return error(400, "invalid_request_error", "Invalid schema.")
    return None
