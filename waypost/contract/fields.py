"""Base models and field types shared by every request and result."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, too_large


class Model(BaseModel):
    """A result. Readers ignore fields that they don't know."""

    # Schemas are built on first use, so a short command pays only for the models that it touches.
    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, validate_by_name=True)


class Request(BaseModel):
    """A request, or a part of one: nothing unknown, nothing coerced, and null means "not given"."""

    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            known = {field.serialization_alias or name for name, field in cls.model_fields.items()}
            return {name: value for name, value in data.items() if value is not None or name not in known}
        return data


@dataclass(frozen=True)
class _AtMost:
    """A limit that is checked before the value's parts are, and that the value's JSON schema states."""

    limit: int
    unit: str
    keyword: str
    is_over: Callable[[Any], bool]

    def _check(self, value: Any, field: ValidationInfo) -> Any:
        if self.is_over(value):
            raise too_large(f"`{field.field_name}`", self.limit, self.unit)
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        if schema["type"] == "list":
            # Otherwise every bad item costs an error of its own.
            schema["fail_fast"] = True
        return core_schema.with_info_before_validator_function(self._check, schema)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | {self.keyword: self.limit}


def at_most_bytes(limit: int) -> _AtMost:
    def is_over(text: Any) -> bool:
        return isinstance(text, str) and len(text) > limit // 4 and len(text.encode()) > limit

    return _AtMost(limit, "bytes of UTF-8", "maxLength", is_over)


def at_most_items(limit: int) -> _AtMost:
    return _AtMost(limit, "items", "maxItems", lambda items: isinstance(items, list) and len(items) > limit)


def at_most_keys(limit: int) -> _AtMost:
    return _AtMost(limit, "keys", "maxProperties", lambda fields: isinstance(fields, dict) and len(fields) > limit)


def _check_page_size(size: int) -> int:
    if not 1 <= size <= limits.MAX_PAGE_SIZE:
        raise WaypostError(Code.RESOURCE_LIMIT, f"`limit` must be from 1 to {limits.MAX_PAGE_SIZE}.")
    return size


# Marks a field that is left out of the JSON, not written as null, when it has no value.
OMITTED_IF_UNSET = Field(exclude_if=partial(operator.is_, None))
# Marks a field of a write that says how to carry it out, not what it is. A retry may give it another value.
# Adding or removing the mark on a released field would make the retries of stored writes conflict.
NOT_COMPARED = object()

PATTERNS_IN_WORDS: dict[str, str] = {}


def _matching(pattern: str, in_words: str) -> Any:
    """`in_words` follows the field's name in a refusal, in place of the pattern."""
    PATTERNS_IN_WORDS[pattern] = in_words
    return Field(pattern=pattern)


Id = Annotated[str, _matching(r"^[A-Za-z0-9_-]{1,96}$", "is not an id. Copy it whole from an earlier answer")]
RequestId = Annotated[str, _matching(r"^[A-Za-z0-9_.:-]{1,128}$", "must be 1 to 128 of `A-Z a-z 0-9 _ . : -`")]
_HEX_DIGEST = _matching(r"^[0-9a-fA-F]{64}$", "must be 64 hexadecimal digits")
Sha256 = Annotated[str, _HEX_DIGEST, AfterValidator(lambda digest: digest.lower())]
# An actor_id, a handle, @handle or actor:// with either.
Address = Annotated[str, Field(min_length=1, max_length=256)]
Label = Annotated[str, _matching(r"\S", "must not be blank"), at_most_bytes(limits.MAX_LABEL_BYTES)]
# A Collection's id or its name.
CollectionName = Label
Line = Annotated[str, at_most_bytes(1024)]
Text = Annotated[str, at_most_bytes(limits.MAX_BODY_BYTES)]
FileContent = Annotated[str, Field(max_length=limits.MAX_JSON_BYTES)]
Url = Annotated[str, at_most_bytes(limits.MAX_URL_BYTES)]
Filename = Annotated[str, Field(min_length=1), at_most_bytes(1024)]
ContentType = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9!#$&^_.+-]+/[A-Za-z0-9!#$&^_.+-]+([ ;][ -~]*)?$", max_length=255)
]
# A cursor may hold a note's path, which JSON and base64 can make nearly three times as long.
Cursor = Annotated[str, Field(max_length=4096)]
PageSize = Annotated[int, AfterValidator(_check_page_size)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
WaitSeconds = Annotated[float, Field(ge=0)]
DueSeconds = Annotated[int, Field(ge=1, le=limits.MAX_DUE_SECONDS)]
LeaseSeconds = Annotated[int, Field(ge=1, le=limits.MAX_LEASE_SECONDS)]
Note = Annotated[str, at_most_bytes(limits.MAX_NOTE_BYTES)]
Metadata = dict[str, Any]
# Only what a request brings is limited: what an earlier release stored may be larger.
GivenMetadata = Annotated[Metadata, at_most_keys(limits.MAX_METADATA_KEYS)]
# RFC 3339 in UTC with milliseconds, so text order is time order.
Timestamp = str

ActorKind = Literal["user", "agent", "client", "system", "group", "outside"]
ItemType = Literal["message", "receipt", "memory_revision"]
SubmissionState = Literal["reserved", "prepared", "committed", "failed"]
Scope = Literal[
    "message.send",
    "message.read",
    "receipt.write",
    "space.observe",
    "blob.write",
    "blob.reference",
    "memory.read",
    "memory.write",
    "event.subscribe",
]


class Retryable(Request):
    """A write that a caller may safely repeat under the same `request_id`."""

    request_id: Annotated[RequestId | None, NOT_COMPARED] = None


class AgentRequest(Request):
    consumer_id: Annotated[Id | None, NOT_COMPARED] = None


class AgentWrite(AgentRequest, Retryable):
    pass


class Paged(Request):
    cursor: Cursor | None = None
    limit: PageSize = limits.DEFAULT_PAGE_SIZE


class Committed(Model):
    submission_state: Literal["committed"] = "committed"


Item = TypeVar("Item")


class Page(Model, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    has_more: bool
