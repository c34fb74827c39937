"""From arguments as models and hosts really send them, to the body that HTTP would take."""

from typing import Any

import jiter

from waypost.api.mcp.tools import Json, Tool
from waypost.contract.errors import WaypostError
from waypost.contract.mail import Body
from waypost.contract.parsing import require_few_values


def as_request_fields(tool: Tool, arguments: Json) -> Json:
    if isinstance(body := arguments.get("body"), str) and "body" in tool.shape["properties"]:
        arguments = arguments | {"body": _body_of(body)}
    fields = _fit_to_schema(arguments, tool.shape)
    # JSON that came inside strings was not counted with the request.
    require_few_values(fields)
    return fields


def _body_of(text: str) -> Json:
    """A `body` given as a string. It is decoded only if it is the JSON of a Body; anything else is the text."""
    try:
        body = _decoded(text, "{")
    except WaypostError:
        return {"text": text}
    is_body = isinstance(body, dict) and isinstance(body.get("text"), str) and body.keys() <= Body.model_fields.keys()
    return body if is_body else {"text": text}


def _fit_to_schema(value: Any, shape: Json) -> Any:
    """Fit a value to its schema: decode JSON sent as a string, wrap a lone item in a list, and drop empty fields.

    A value that can't be fitted is left alone, so that parsing the request reports it.
    """
    if value is None or shape["type"] not in ("array", "object"):
        return value
    if shape["type"] == "array":
        members = _decoded(value, "[")
        return [
            _fit_to_schema(member, shape["items"]) for member in (members if isinstance(members, list) else [members])
        ]
    fields = _decoded(value, "{")
    if not isinstance(fields, dict) or "properties" not in shape:
        return fields
    known = shape["properties"]
    return {
        name: _fit_to_schema(member, known[name]) if name in known else member
        for name, member in fields.items()
        if not ((member is None and name in known) or (member == "" and name in shape["unset_if_empty"]))
    }


def _decoded(value: Any, opening: str) -> Any:
    if not (isinstance(value, str) and value.lstrip().startswith(opening)):
        return value
    try:
        decoded = jiter.from_json(value.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError:
        return value
    require_few_values(decoded)
    return decoded
