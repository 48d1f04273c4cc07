"""The API's description, made from its endpoints."""

from __future__ import annotations

from functools import cache
from typing import Any

from pydantic.json_schema import models_json_schema

from apiary_hooks import __version__
from apiary_hooks.web import shapes
from apiary_hooks.web.endpoint import IN_PROJECT, Endpoint
from apiary_hooks.web.routes import ENDPOINTS

_PUBLIC = [endpoint for endpoint in ENDPOINTS if endpoint.path.startswith("/api/")]
_REFERENCE = "#/components/schemas/{model}"
_FAILURE = {"$ref": "#/components/responses/Failure"}
_FAILURES = (
    "400: bad input. 401: no valid token. 403: not for this role, Host or Origin. 404: no such "
    "thing. 409: something stands in the way. 413: too large. 429: too many. 503: the store is "
    "unavailable."
)
_STREAM = (
    "Server-sent events. Each has the event's `seq` as its id, and an Event as its data. A "
    "`reset` event says that some were pruned, and that what was read should be read again."
)

Json = dict[str, Any]


@cache
def description() -> Json:
    models: list[Any] = [shapes.Failure, shapes.Health, *(endpoint.gives for endpoint in _PUBLIC)]
    found, schemas = models_json_schema(
        [(x, "validation") for x in models], ref_template=_REFERENCE
    )
    references = {model: reference for (model, _), reference in found.items()}
    health = {
        "200": _answer("The server is up.", references[shapes.Health]),
        "503": _answer("Its database is down.", references[shapes.Health]),
        "4XX": _FAILURE,
    }
    paths: dict[str, Json] = {
        "/api/health": {"get": {"operationId": "health", "security": [], "responses": health}},
        "/api/stream": {"get": _stream("follow_all", [])},
        f"{IN_PROJECT}/stream": {"get": _stream("follow", ["project"])},
    }
    for endpoint in _PUBLIC:
        operation = _operation(endpoint, references[endpoint.gives])
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "apiary", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Failure": _answer(_FAILURES, references[shapes.Failure])},
            "schemas": schemas["$defs"],
        },
    }


def _operation(endpoint: Endpoint, gives: Json) -> Json:
    takes = endpoint.model.model_json_schema()
    operation: Json = {
        "operationId": endpoint.function.__name__,
        "summary": endpoint.function.__doc__,
        "parameters": _in_path(endpoint.path_names),
        "responses": {
            str(endpoint.status): _answer("Done.", gives),
            "4XX": _FAILURE,
            "503": _FAILURE,
        },
    }
    if endpoint.method == "GET":
        operation["parameters"] += [
            {"name": name, "in": "query", "schema": next(iter(schema.get("anyOf", [schema])))}
            for name, schema in takes["properties"].items()
        ]
    elif takes["properties"]:
        content = {"application/json": {"schema": takes}}
        operation["requestBody"] = {"required": "required" in takes, "content": content}
    return operation


def _stream(name: str, path_names: list[str]) -> Json:
    resume = {"name": "Last-Event-ID", "in": "header", "schema": {"type": "integer", "minimum": 0}}
    frames = {"description": _STREAM, "content": {"text/event-stream": {}}}
    return {
        "operationId": name,
        "summary": "Follow the event log from now, or from just after Last-Event-ID.",
        "parameters": [*_in_path(path_names), resume],
        "responses": {"200": frames, "4XX": _FAILURE, "503": _FAILURE},
    }


def _in_path(names: list[str]) -> list[Json]:
    return [
        {"name": x, "in": "path", "required": True, "schema": {"type": "string"}} for x in names
    ]


def _answer(text: str, schema: Json) -> Json:
    return {"description": text, "content": {"application/json": {"schema": schema}}}
