"""From arguments as models and hosts really send them, to the body that HTTP would take."""

import re
from typing import Any

import jiter

from waypost.api.mcp.tools import ExtraArguments, Json, Tool
from waypost.contract.errors import WaypostError, invalid
from waypost.contract.parsing import WORDS_FOR_NOTHING, parse, require_few_values

# Gemini CLI adds this to a call, for its own scheduler.
_HOSTS_OWN = ("wait_for_previous",)
# Zero is no value of these, so it only fills the place.
_NEVER_ZERO = {"limit", "revision", "due_in_seconds", "lease_seconds"}
# Of these, an empty one says something: an empty file, a passage taken out, no subject, a snapshot of nothing.
_MAY_BE_EMPTY = {"text", "base64", "new_text", "subject", "body", "items", "paths"}
# Their writer chooses these ids, so one may well be called "none".
_OWN_NAMES = {"item_id", "collection_id"}
# No free text, though their schemas have no pattern that says so.
_CODES = {"cursor", "checkpoint_cursor", "since", "until"}
_NUMBER = re.compile(r"[-+]?\d{1,18}(\.\d{1,18})?", re.ASCII)
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def fields_and_extras(tool: Tool, arguments: Json) -> tuple[Json, Json]:
    """The fields of the tool's request, and its checked `ExtraArguments`."""
    arguments = {name: value for name, value in arguments.items() if name not in _HOSTS_OWN}
    for name, shape in tool.shape["properties"].items():
        if name in _FROM_TEXT and isinstance(text := _text_of(arguments.get(name)), str):
            arguments[name] = _FROM_TEXT[name](text, _object_in(text, shape))
    fields = _fit_to_schema(arguments, tool.shape)
    # JSON that came inside strings was not counted with the request.
    require_few_values(fields)
    if any(isinstance(file, dict) and "path" in file for file in _files_in(fields)):
        raise invalid("This server can't read your files, so give `filename` and `text`. `waypost mcp` takes a `path`.")
    if fields.get("subject") == "" and fields.keys() & {"in_reply_to", "forward_id"}:
        del fields["subject"]
    if extras := {name: fields.pop(name) for name in tool.extra_arguments if name in fields}:
        parse(ExtraArguments, extras)
    return fields, extras


def _files_in(fields: Json) -> list[Any]:
    attachments = fields.get("attachments")
    return [fields.get("result"), *(attachments if isinstance(attachments, list) else [])]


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
    """Take a value whose meaning is plain, and drop fillers. One that can't be fitted is left for parsing to report."""
    if value is None or (isinstance(value, str) and shape.get("or_text")):
        return value
    if shape["type"] == "array" and value not in ("", "null"):
        decoded = _decoded(value, "[")
        return [_fit_to_schema(each, shape["items"]) for each in (decoded if isinstance(decoded, list) else [decoded])]
    if shape["type"] not in ("array", "object"):
        return _fit_scalar(value, shape)
    given = _decoded(value, "{")
    return _fit_fields(given, shape) if isinstance(given, dict) and "properties" in shape else given


def _fit_fields(given: Json, shape: Json) -> Json:
    known, fields = shape["properties"], {}
    for name, member in given.items():
        fields[name] = _fit_to_schema(member, known[name]) if name in known else member
        if name in known and name not in shape.get("required", ()) and _is_filler(name, fields[name], known[name]):
            del fields[name]
    # A file or a note has its content in one field, and a model may fill in the others.
    if fields.get("base64") == "" and "text" in fields:
        del fields["base64"]
    if fields.get("text") == "" and fields.keys() & {"base64", "blob_id", "append", "old_text"}:
        del fields["text"]
    if fields.get("new_text") == "" and "old_text" not in fields:
        del fields["new_text"]
    return fields


def _fit_scalar(value: Any, shape: Json) -> Any:
    word = _text_of(value)
    if not isinstance(word, str):
        return value
    plain = word.strip().lower()
    if shape["type"] == "string":
        return next((choice for choice in shape.get("enum", ()) if choice.lower() == plain), word)
    if shape["type"] == "boolean":
        return _TRUTHS.get(plain, value)
    if not _NUMBER.fullmatch(plain):
        return value
    whole, _, fraction = plain.partition(".")
    return float(plain) if fraction.strip("0") else int(whole)


def _text_of(value: Any) -> Any:
    """A number, as the text that it stands for."""
    return str(value) if type(value) in (int, float) else value


def _is_filler(name: str, value: Any, shape: Json) -> bool:
    if value is None or (name in _NEVER_ZERO and value == 0 and value is not False):
        return True
    if isinstance(value, list) and "items" in shape and name not in _MAY_BE_EMPTY:
        return all(_is_filler(name, member, shape["items"]) for member in value)
    if isinstance(value, str) and not _is_free_text(name, shape):
        return value.strip().lower() in WORDS_FOR_NOTHING
    # An empty `metadata` clears a note's, and what it holds is the caller's own business.
    is_metadata = isinstance(value, dict) and shape["type"] == "object" and "properties" not in shape
    return name not in _MAY_BE_EMPTY and not is_metadata and _is_blank(value)


def _is_free_text(name: str, shape: Json) -> bool:
    is_code = "enum" in shape or "pattern" in shape or name in _CODES
    return name in _OWN_NAMES or shape.get("or_text") or (shape["type"] == "string" and not is_code)


def _is_blank(value: Any) -> bool:
    return all(map(_is_blank, value.values())) if isinstance(value, dict) else value in (None, "", [])


def _decoded(value: Any, opening: str) -> Any:
    if not (isinstance(value, str) and value.lstrip().startswith(opening)):
        return value
    try:
        decoded = jiter.from_json(value.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError:
        return value
    require_few_values(decoded)
    return decoded
