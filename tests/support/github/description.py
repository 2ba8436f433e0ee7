"""GitHub's published description, cut down to the operations served and put to work."""

import functools
import hashlib
import json
import re
from pathlib import Path
from urllib.parse import unquote

from jsonschema import Draft4Validator

from scripts import toolchain

# Any call can end in these, though few operations list them.
_GENERAL_STATUSES = {401, 403, 404, 429, 500, 502, 503}
_KEPT = {"type", "required", "enum", "format", "default", "minLength", "maxLength", "maxItems"}
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
_BLANK_FORMATS = {"date-time": "2026-01-01T00:00:00Z", "uri": "https://example.invalid/"}


class Operation:
    def __init__(self, id, method, path, parameters, body, responses):
        self.id, self.method, self.body, self.responses = id, method, body, responses
        self.query = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
        for each in parameters:
            shape = ".+" if each["slashes"] else "[^/]+"
            path = path.replace(f"{{{each['name']}}}", f"(?P<{each['name']}>{shape})")
        self._path = re.compile(path)

    def match(self, request):
        """The arguments in the path, if the request is for this operation."""
        found = request.method == self.method and self._path.fullmatch(request.path)
        return {k: unquote(v) for k, v in found.groupdict().items()} if found else None

    def request_departures(self, query, body):
        for name, text in query.items():
            if name not in self.query:
                yield f"no query parameter is called {name}"
                continue
            numeric = self.query[name].get("type") == "integer" and text.isdecimal()
            yield from departures(self.query[name], int(text) if numeric else text)
        yield from departures(self.body or {"type": "null"}, body)

    def reply_departures(self, status, body):
        if str(status) not in self.responses and status not in _GENERAL_STATUSES:
            yield f"status {status} is not described"
        elif (schema := self.responses.get(str(status))) and isinstance(body, dict | list):
            yield from departures(schema, body)


def departures(schema, value):
    for error in Draft4Validator(schema).iter_errors(value):
        yield f"{error.json_path}: {error.message[:300]}"
    yield from _unknown_keys(schema, value)


def _unknown_keys(schema, value):
    """The description allows extra keys, so a misspelt one would pass unnoticed."""
    if isinstance(value, dict) and "properties" in schema:
        yield from (f"no key is called {key}" for key in value.keys() - schema["properties"])


def complete(schema, value):
    """`value`, with a blank for each required key that it lacks."""
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        completed = [complete(choice, value) for choice in choices]
        return next((each for each in completed if not any(departures(schema, each))), value)
    for part in schema.get("allOf", []):
        value = complete(part, value)
    if isinstance(value, list):
        return [complete(schema.get("items", {}), item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = schema.get("properties", {})
    blanks = {key: _blank(keys[key]) for key in schema.get("required", []) if key not in value}
    return blanks | {key: complete(keys.get(key, {}), item) for key, item in value.items()}


def _blank(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return _blank(choices[0])
    kind = schema.get("type", "object")
    if isinstance(kind, list):
        return None
    if kind == "object":
        return complete(schema, {})
    return _BLANK_FORMATS.get(schema.get("format"), _BLANKS[kind])


@functools.cache
def load(ids):
    """These operations, and the schema of the event for a newly opened pull request."""
    source = toolchain.github_openapi()
    inputs = repr((ids, source.stat().st_size)).encode() + Path(__file__).read_bytes()
    recipe = f"an extract of GitHub's description ({hashlib.sha256(inputs).hexdigest()[:12]})"

    def extract(folder):
        extracted = _extract(json.loads(source.read_bytes()), ids)
        (folder / "extract.json").write_text(json.dumps(extracted))

    folder = toolchain.provide("github-operations", recipe, extract)
    operations, event = json.loads((folder / "extract.json").read_bytes())
    return [Operation(**fields) for fields in operations], event


def _extract(document, ids):
    def follow(node):
        if "$ref" not in node:
            return node
        return follow(functools.reduce(dict.get, node["$ref"].split("/")[1:], document))

    def json_schema(node):
        node = follow(node)
        schema = {key: node[key] for key in _KEPT & node.keys()}
        if "properties" in node:
            schema["properties"] = {k: json_schema(v) for k, v in node["properties"].items()}
        if "items" in node:
            schema["items"] = json_schema(node["items"])
        for key in {"allOf", "anyOf", "oneOf"} & node.keys():
            schema[key] = [json_schema(choice) for choice in node[key]]
        if node.get("nullable") and "type" in schema:
            schema["type"] = [schema["type"], "null"]
        return schema

    def content(node):
        described = follow(node).get("content", {}).get("application/json")
        return described and json_schema(described["schema"])

    def parameter(node):
        shape = {"slashes": node.get("x-multi-segment"), "schema": json_schema(node["schema"])}
        return {"name": node["name"], "in": node["in"], **shape}

    operations = [
        {
            "id": operation["operationId"],
            "method": method.upper(),
            "path": path,
            "parameters": [parameter(follow(each)) for each in operation.get("parameters", [])],
            "body": content(operation.get("requestBody", {})),
            "responses": {status: content(each) for status, each in operation["responses"].items()},
        }
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if operation["operationId"] in ids
    ]
    assert {operation["id"] for operation in operations} == set(ids)
    return operations, json_schema({"$ref": "#/components/schemas/webhook-pull-request-opened"})
