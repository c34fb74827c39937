"""JSON as it is stored, and as it is compared."""

import hashlib
from typing import Any

import pydantic_core
import rfc8785

from waypost.contract.fields import AgentRequest, Request

# These say how to carry a request out, not what it is; and recipients are compared as ids, not as they were spelled.
_NOT_AN_AGENTS_CONTENT = {"request_id", "consumer_id", "allow_deletes", "recipient_ids"}


def to_json(value: Any) -> str:
    return pydantic_core.to_json(value).decode()


def from_json(text: str | None) -> Any:
    return None if text is None else pydantic_core.from_json(text)


def digest(value: Any) -> str:
    """SHA-256 of the RFC 8785 form."""
    try:
        canonical = rfc8785.dumps(value)
    except rfc8785.IntegerDomainError:
        canonical = rfc8785.dumps(_with_large_integers_as_digits(value))
    return hashlib.sha256(canonical).hexdigest()


def content_of(request: Request) -> dict[str, Any]:
    """Without defaults, so that a field added in a later version leaves stored digests valid."""
    ignored = _NOT_AN_AGENTS_CONTENT if isinstance(request, AgentRequest) else {"request_id"}
    fields = request.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
    return {name: value for name, value in fields.items() if value not in ([], {})}


def _with_large_integers_as_digits(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_large_integers_as_digits(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_with_large_integers_as_digits(member) for member in value]
    # No accepted text holds a NUL, so this can't equal a string.
    return f"\0{value}" if isinstance(value, int) and abs(value) >= 2**53 else value
