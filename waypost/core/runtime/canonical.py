"""JSON as it is stored, and as it is compared."""

import hashlib
from functools import cache
from typing import Any, get_args

import pydantic_core
import rfc8785

from waypost.contract.fields import NOT_COMPARED, Request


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
    """What a retry must share with the first try.

    Defaults are left out, so that a field added in a later version leaves stored digests valid. An empty list or
    object counts as not given, but only at the top level of the request.
    """
    fields = request.model_dump(mode="json", exclude=_not_compared(type(request)), exclude_defaults=True)
    return {name: value for name, value in fields.items() if value not in ([], {})}


@cache
def _not_compared(request: type[Request]) -> set[str]:
    def is_marked(annotation: Any) -> bool:
        return annotation is NOT_COMPARED or any(map(is_marked, get_args(annotation)))

    return {name for name, field in request.model_fields.items() if is_marked(field.rebuild_annotation())}


def _with_large_integers_as_digits(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_large_integers_as_digits(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_with_large_integers_as_digits(member) for member in value]
    # RFC 8785 refuses such integers, so they become text. The NUL, which no request may hold, keeps it from equalling a
    # real string.
    return f"\0{value}" if isinstance(value, int) and abs(value) >= 2**53 else value
