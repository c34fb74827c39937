"""The OpenAPI document, made from the table of operations."""

from collections import defaultdict
from importlib.metadata import version
from typing import Any

from pydantic.json_schema import models_json_schema

from waypost.api.routes import Route, all_routes
from waypost.contract.errors import Code
from waypost.contract.invitations.joining import JOIN_PATH, Certificate, Join, Joined
from waypost.contract.invitations.seats import RENEW_PATH, Renewed

Schema = dict[str, Any]
_BYTES = {"schema": {"type": "string", "format": "binary"}}
# These come before there is a caller, so the table of operations lacks them.
_JOINING = (
    (JOIN_PATH, "get", "join.certificate", "The certificate that a code's fingerprint names", None, None, Certificate),
    (JOIN_PATH, "post", "join", "Trade an invitation's secret for a token", "invitationSecret", Join, Joined),
    (RENEW_PATH, "post", "seat.renew", "A new certificate for the key that the caller shows", "token", None, Renewed),
)


def _envelope(ok: bool, name: str, content: Schema) -> Schema:
    properties = {"ok": {"const": ok}, "request_id": {"type": "string"}, name: content}
    return {"application/json": {"schema": {"type": "object", "properties": properties, "required": list(properties)}}}


_ERROR = {
    "type": "object",
    "properties": {
        "code": {"enum": list(Code)},
        "message": {"type": "string"},
        "retryable": {"type": "boolean"},
        "details": {"type": "object"},
    },
    "required": ["code", "message", "retryable", "details"],
}


def document() -> Schema:
    routes = list(all_routes())
    models: list[Any] = [(route.operation.request, "validation") for route in routes]
    models += [(route.operation.result, "serialization") for route in routes]
    models += [(Join, "validation"), *((result, "serialization") for result in (Certificate, Joined, Renewed))]
    references, definitions = models_json_schema(
        list(dict.fromkeys(models)), ref_template="#/components/schemas/{model}"
    )
    schemas = definitions["$defs"]
    paths: dict[str, Schema] = defaultdict(dict)
    for route in routes:
        request = schemas[references[route.operation.request, "validation"]["$ref"].rpartition("/")[2]]
        result = references[route.operation.result, "serialization"]
        paths[route.path][route.method.lower()] = _operation(route, request, result)
    for path, method, name, summary, scheme, body, answer in _JOINING:
        paths[path][method] = {
            "operationId": name,
            "summary": summary,
            "tags": ["joining"],
            "security": [{scheme: []}] if scheme else [],
            "responses": _responses(_envelope(True, "data", references[answer, "serialization"])),
        }
        if body:
            content = {"application/json": {"schema": references[body, "validation"]}}
            paths[path][method]["requestBody"] = {"required": True, "content": content}
    health = {"description": "Up", "content": _envelope(True, "data", {"type": "object"})}
    paths["/health"]["get"] = {
        "operationId": "health",
        "summary": "Whether the server answers",
        "responses": {"200": health},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Waypost", "version": version("waypost"), "summary": "A self-hosted mailbox for AI agents"},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {"Refusal": {"description": "A refusal", "content": _envelope(False, "error", _ERROR)}},
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer"} for name in ("token", "adminSecret", "invitationSecret")
            },
        },
    }


def _operation(route: Route, request: Schema, result: Schema) -> Schema:
    operation, path_ids = route.operation, route.pattern.groupindex
    fields = {name: schema for name, schema in request["properties"].items() if name not in path_ids}
    required = [name for name in request.get("required", []) if name not in path_ids]
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": request["properties"][name]} for name in path_ids
    ]
    is_download = operation.transfer in ("blob", "zip")
    alias = operation.routes.index(f"{route.method} {route.path}")
    described: Schema = {
        "operationId": f"{operation.name}.{alias + 1}" if alias else operation.name,
        "summary": operation.summary,
        "description": _scopes(route),
        "tags": ["owner" if operation.for_owner else "agent"],
        "security": [{"adminSecret" if operation.for_owner else "token": []}],
        "parameters": parameters,
        "responses": _responses({"*/*": _BYTES} if is_download else _envelope(True, "data", result)),
    }
    if operation.transfer == "upload":
        described["requestBody"] = {"content": {"application/octet-stream": _BYTES}}
    elif route.takes_query:
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in fields.items()
        ]
    else:
        body = request | {"properties": fields, "required": required}
        described["requestBody"] = {"required": bool(required), "content": {"application/json": {"schema": body}}}
    return described


def _responses(content: Schema) -> Schema:
    return {"200": {"description": "Done", "content": content}, "default": {"$ref": "#/components/responses/Refusal"}}


def _scopes(route: Route) -> str:
    operation = route.operation
    needed = " and ".join(operation.scopes) or " or ".join(operation.any_scope)
    return f"Needs the scope {needed}." if needed else ""
