"""The tools, from the table of operations. One union or reference in a schema makes some hosts drop every tool."""

from functools import cached_property
from typing import Any

from waypost.contract.fields import Count, Line, Request, Retryable
from waypost.contract.operations.operation import OPERATIONS, Operation, Wording

Json = dict[str, Any]

_DEFAULTS = {"limit": 20, "allow_deletes": False, "merge": True}


class ExtraArguments(Request):
    """What a tool may take beside its request's fields. Its `Wording` says which."""

    query: Line | None = None
    # A field that an answer has shortened, to be read from `offset` on.
    field: Line | None = None
    offset: Count | None = None


class Tool:
    def __init__(self, operation: Operation[Any, Any], wording: Wording) -> None:
        self.operation = operation
        self.name = f"waypost_{operation.tool}"
        self.defaults = {name: value for name, value in _DEFAULTS.items() if name in operation.request.model_fields}
        self.extra_arguments = wording.extra_arguments
        self._wording = wording

    @cached_property
    def shape(self) -> Json:
        """The request's schema with plain types only."""
        schema = self.operation.request.model_json_schema()
        extras = ExtraArguments.model_json_schema()["properties"]
        schema["properties"] |= {name: extras[name] for name in self.extra_arguments}
        if self._wording.optional:
            required = [name for name in schema.pop("required") if name not in self._wording.optional]
            schema |= {"required": required} if required else {}
        return _flat(schema, schema.get("$defs", {}))

    def listing(self, in_full: bool) -> Json:
        hidden = ("consumer_id", *(() if in_full else self._wording.rare + self._wording.rare_values))
        return {
            "name": self.name,
            "description": self._wording.description,
            "inputSchema": self._worded(self.shape, hidden),
            "annotations": self._annotations(),
        }

    def _worded(self, shape: Json, hidden: tuple[str, ...], note: str | None = None) -> Json:
        if shape.get("or_text"):
            shape = {"type": "string"}
        schema = {key: shape[key] for key in ("type", "required") if key in shape}
        if "enum" in shape:
            schema["enum"] = [value for value in shape["enum"] if value not in hidden]
        if "items" in shape:
            schema["items"] = self._worded(shape["items"], hidden)
        if "properties" in shape:
            schema["properties"] = {
                name: self._worded(member, hidden, self._wording.notes.get(name))
                for name, member in shape["properties"].items()
                if name not in hidden
            }
        return schema | ({"description": note} if note else {})

    def _annotations(self) -> Json:
        if not issubclass(self.operation.request, Retryable):
            return {"readOnlyHint": True}
        return {"destructiveHint": self._wording.destructive, "openWorldHint": self._wording.open_world}


def _flat(schema: Json, definitions: Json) -> Json:
    if "$ref" in schema:
        return _flat(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        choices = [_flat(choice, definitions) for choice in schema["anyOf"] if choice.get("type") != "null"]
        if len(choices) == 1:
            return choices[0]
        # An object or text. A flat schema can name only one type, so it is listed as text.
        [as_object] = [choice for choice in choices if choice["type"] != "string"]
        return as_object | {"or_text": True}
    flat = {key: schema[key] for key in ("type", "enum", "required", "pattern") if key in schema}
    if "const" in schema:
        flat["enum"] = [schema["const"]]
    if "items" in schema:
        flat["items"] = _flat(schema["items"], definitions)
    if "properties" in schema:
        flat["properties"] = {name: _flat(member, definitions) for name, member in schema["properties"].items()}
    return flat


TOOLS = {tool.name: tool for tool in (Tool(op, op.wording) for op in OPERATIONS.values() if op.tool and op.wording)}


def listed_for(scopes: frozenset[str], in_full: bool) -> list[Json]:
    return [
        tool.listing(in_full)
        for tool in TOOLS.values()
        if tool.operation.allows(scopes) and (in_full or tool.operation.listed)
    ]
