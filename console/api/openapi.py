"""The OpenAPI document, worked out from the routes' own annotations."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from inspect import getdoc
from typing import Any

from flask import Response
from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from console.api.answers import ErrorAnswer, json_response
from console.api.inputs import KEY_HEADER, MAX_KEY, RawEmail
from console.api.routing import PREFIX, Route

Schema = dict[str, Any]

_PATH_PART = re.compile(r"<(id:)?(\w+)>")
_MODES: dict[str, JsonSchemaMode] = {"body": "validation", "return": "serialization"}


def view_of(routes: Sequence[Route]) -> Callable[[], Response]:
    document = cache(lambda: describe(routes))
    return lambda: json_response(document())


def describe(routes: Sequence[Route]) -> Schema:
    schemas, components = _schemas(routes)
    paths: dict[str, Schema] = {}
    for route in routes:
        path = PREFIX + _PATH_PART.sub(r"{\2}", route.path)
        paths.setdefault(path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Runwell", "version": version("runwell")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schemas(routes: Sequence[Route]) -> tuple[dict[Any, Schema], Schema]:
    """The schema of each type that travels as JSON, and the components that those refer to."""
    used: list[tuple[Any, JsonSchemaMode]] = [(ErrorAnswer, _MODES["return"])]
    used += [(route.types.get(part), mode) for route in routes for part, mode in _MODES.items()]
    schemas, shared = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind, mode in used if _is_json(kind)],
        ref_template="#/components/schemas/{model}",
    )
    return {kind: schema for (kind, _), schema in schemas.items()}, shared["$defs"]


def _is_json(kind: Any) -> bool:
    return kind not in (None, bytes, RawEmail, Response)


def _operation(route: Route, schemas: Mapping[Any, Schema]) -> Schema:
    summary, _, description = (getdoc(route.view) or "").partition("\n\n")
    operation = {
        "operationId": route.name,
        "tags": [route.view.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": description,
        "parameters": [*_path_parameters(route), *_query_parameters(route), *_headers(route)],
        "responses": {
            str(route.status): {"description": "Done.", **_content(route.types["return"], schemas)},
            "default": {"description": "Not done.", **_content(ErrorAnswer, schemas)},
        },
    }
    if "body" in route.types:
        operation["requestBody"] = _content(route.types["body"], schemas)
    return operation


def _content(kind: Any, schemas: Mapping[Any, Schema]) -> Schema:
    if _is_json(kind):
        return {"content": {"application/json": {"schema": schemas[kind]}}}
    return {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}} if kind else {}


def _path_parameters(route: Route) -> list[Schema]:
    return [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "integer" if is_id else "string"},
        }
        for is_id, name in _PATH_PART.findall(route.path)
    ]


def _headers(route: Route) -> list[Schema]:
    schema = {"type": "string", "maxLength": MAX_KEY, "description": "Makes it safe to send again."}
    return [{"name": KEY_HEADER, "in": "header", "schema": schema}] if "key" in route.types else []


def _query_parameters(route: Route) -> list[Schema]:
    if "query" not in route.types:
        return []
    whole = route.types["query"].model_json_schema(ref_template="{model}")
    return [
        {"name": name, "in": "query", "schema": _spelled_out(schema, whole.get("$defs", {}))}
        for name, schema in whole["properties"].items()
    ]


def _spelled_out(schema: Schema, enums: Schema) -> Schema:
    """Among the components, an enum that filters a list may be absent, or go by another name."""
    if "anyOf" in schema:
        return schema | {"anyOf": [_spelled_out(each, enums) for each in schema["anyOf"]]}
    own = {key: value for key, value in schema.items() if key != "$ref"}
    return {**enums.get(schema.get("$ref", ""), {}), **own}
