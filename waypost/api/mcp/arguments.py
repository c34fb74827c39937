"""From arguments as models and hosts really send them, to the body that HTTP would take."""

from typing import Any

import jiter

from waypost.api.mcp.tools import Json, Tool
from waypost.contract.errors import WaypostError
from waypost.contract.parsing import require_few_values


def as_request_fields(tool: Tool, arguments: Json) -> Json:
    for name, shape in tool.shape["properties"].items():
        if name in _FROM_TEXT and isinstance(text := arguments.get(name), str):
            arguments = arguments | {name: _FROM_TEXT[name](text, _object_in(text, shape))}
    fields = _fit_to_schema(arguments, tool.shape)
    # JSON that came inside strings was not counted with the request.
    require_few_values(fields)
    return fields


def _object_in(text: str, shape: Json) -> Json:
    """The object that the text is the JSON of, if the shape has all of its fields. Otherwise an empty one."""
    try:
        fields = _decoded(text, "{")
    except WaypostError:
        return {}
    return fields if isinstance(fields, dict) and fields.keys() <= shape["properties"].keys() else {}


def _body_of(text: str, decoded: Json) -> Json:
    return decoded if isinstance(decoded.get("text"), str) else {"text": text}


def _result_of(text: str, decoded: Json) -> Json | str:
    is_file = isinstance(decoded.get("filename"), str) and ("text" in decoded or "base64" in decoded)
    return decoded if is_file else text


# Fields that take plain text. Such text may well be JSON, so it is decoded only if it is the field's own object.
_FROM_TEXT = {"body": _body_of, "result": _result_of}


def _fit_to_schema(value: Any, shape: Json) -> Any:
    """Fit a value to its schema: decode JSON sent as a string, wrap a lone item in a list, and drop empty fields.

    A value that can't be fitted is left alone, so that parsing the request reports it.
    """
    if value is None or shape["type"] not in ("array", "object"):
        return value
    if isinstance(value, str) and shape.get("or_text"):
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
