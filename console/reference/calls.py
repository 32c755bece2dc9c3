"""Each call of the API, from the OpenAPI document."""

from collections import defaultdict
from collections.abc import Iterator

from console.api import ROUTES
from console.api.openapi import Schema, describe
from console.api.routing import PREFIX
from console.reference.markdown import names, one_line, table

# The page explains these once, since every list takes them.
_PAGING = ("limit", "cursor")


def blocks() -> Iterator[str]:
    document = describe(ROUTES)
    shapes = document["components"]["schemas"]
    topics: dict[str, list[list[str]]] = defaultdict(list)
    given: dict[str, Schema] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            status, answer = next(iter(operation["responses"].items()))
            topics[operation["tags"][0]].append(
                [
                    f"`{method.upper()} {path.removeprefix(PREFIX)}`",
                    one_line(f"{operation['summary']}. {operation['description']}"),
                    _takes(operation, shapes),
                    f"{status} {_gives(answer, shapes, given)}".strip(),
                ]
            )
    for topic, rows in sorted(topics.items()):
        yield f"## {topic.replace('_', ' ').capitalize()}"
        yield table(["Call", "Does", "Takes", "Gives"], rows)
    yield "## Answers"
    keys = [[name, names(shape.get("properties", ()))] for name, shape in sorted(given.items())]
    yield table(["Answer", "Keys"], keys)


def _takes(operation: Schema, shapes: Schema) -> str:
    query = [each["name"] for each in operation["parameters"] if each["in"] == "query"]
    taken = [f"?{name}" for name in query if name not in _PAGING]
    taken += [each["name"] for each in operation["parameters"] if each["in"] == "header"]
    content = operation.get("requestBody", {}).get("content", {})
    if "application/json" not in content:
        return ", ".join(filter(None, [names(taken), "a body" if content else ""]))
    body = _followed(content["application/json"]["schema"], shapes)
    return names([*taken, *body["properties"]]) if "properties" in body else "a body"


def _gives(answer: Schema, shapes: Schema, given: dict[str, Schema]) -> str:
    """The answer's name. Its shape is added to `given`."""
    content = answer.get("content", {})
    if "application/json" not in content:
        return "a file" if content else ""
    shape = _followed(content["application/json"]["schema"], shapes)
    if is_list := set(shape.get("properties", ())) == {"items", "next"}:
        shape = _followed(shape["properties"]["items"]["items"], shapes)
    if "properties" not in shape:
        return "JSON"
    given[shape["title"]] = shape
    return f"{'list of ' if is_list else ''}{shape['title']}"


def _followed(schema: Schema, shapes: Schema) -> Schema:
    return shapes[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
