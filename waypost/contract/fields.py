"""Base models and field types shared by every request and result."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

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


def at_most_bytes(limit: int) -> AfterValidator:
    def check(text: str, field: ValidationInfo) -> str:
        if len(text) > limit // 4 and len(text.encode()) > limit:
            raise too_large(f"`{field.field_name}`", limit, "bytes of UTF-8")
        return text

    return AfterValidator(check)


def at_most_items(limit: int) -> AfterValidator:
    def check(items: list[Any], field: ValidationInfo) -> list[Any]:
        if len(items) > limit:
            raise too_large(f"`{field.field_name}`", limit, "items")
        return items

    return AfterValidator(check)


def _check_page_size(size: int) -> int:
    if not 1 <= size <= limits.MAX_PAGE_SIZE:
        raise WaypostError(Code.RESOURCE_LIMIT, f"`limit` must be from 1 to {limits.MAX_PAGE_SIZE}.")
    return size


def _is_unset(value: Any) -> bool:
    return value is None


# Marks a field that is left out of the JSON, not written as null, when it has no value.
OMITTED_IF_UNSET = Field(exclude_if=_is_unset)

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,96}$")]
RequestId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,128}$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$"), AfterValidator(lambda digest: digest.lower())]
# An actor_id, a handle, @handle or actor:// with either.
Address = Annotated[str, Field(min_length=1, max_length=256)]
Label = Annotated[str, Field(pattern=r"\S"), at_most_bytes(256)]
Line = Annotated[str, at_most_bytes(1024)]
Text = Annotated[str, at_most_bytes(limits.MAX_BODY_BYTES)]
Filename = Annotated[str, Field(min_length=1), at_most_bytes(1024)]
ContentType = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9!#$&^_.+-]+/[A-Za-z0-9!#$&^_.+-]+([ ;][ -~]*)?$", max_length=255)
]
Cursor = Annotated[str, Field(max_length=2048)]
PageSize = Annotated[int, AfterValidator(_check_page_size)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
WaitSeconds = Annotated[float, Field(ge=0)]
DueSeconds = Annotated[int, Field(ge=1, le=limits.MAX_DUE_SECONDS)]
Metadata = dict[str, Any]
# RFC 3339 in UTC with milliseconds, so text order is time order.
Timestamp = str

ActorKind = Literal["user", "agent", "client", "system"]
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

    request_id: RequestId | None = None


class AgentRequest(Request):
    consumer_id: Id | None = None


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
