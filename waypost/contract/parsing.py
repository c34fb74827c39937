"""From bytes, to plain data, to a request; every fault becomes one sentence that names its field."""

import math
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from waypost.contract import limits
from waypost.contract.errors import WaypostError, invalid, too_large
from waypost.contract.fields import PATTERNS_IN_WORDS

Parsed = TypeVar("Parsed", bound=BaseModel)

# What models write in a field that they mean to leave out.
WORDS_FOR_NOTHING = {"", "null", "none", "undefined"}


def decode_json(
    raw: bytes, what: str = "The request body", most_values: int = limits.MAX_JSON_VALUES
) -> dict[str, Any]:
    # Only the server calls this, so the small client, which holds this module, does without the library.
    import jiter

    if not raw:
        return {}
    try:
        data = jiter.from_json(raw.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as fault:
        if "recursion limit" in str(fault):
            raise too_large("JSON nesting", limits.MAX_JSON_DEPTH, "levels") from None
        raise invalid(f"{what} is not valid UTF-8 JSON: {str(fault)[:200]}.") from None
    if not isinstance(data, dict):
        raise invalid(f"{what} must be a JSON object.")
    # A value takes two bytes or more, so most bodies need no counting.
    if len(raw) > 2 * most_values:
        require_few_values(data, most_values)
    return data


def require_few_values(data: Any, limit: int = limits.MAX_JSON_VALUES) -> None:
    """Every later step takes time for each value. A list or object counts as a whole, before it is entered."""
    count, unvisited = 0, [data]
    while unvisited:
        value = unvisited.pop()
        if isinstance(value, (dict, list)):
            count += len(value)
            if count > limit:
                raise too_many_values("The JSON", limit)
            unvisited += value.values() if isinstance(value, dict) else value


def too_many_values(what: str, limit: int) -> WaypostError:
    return too_large(what, limit, "values in its lists and objects")


def parse(model: type[Parsed], data: dict[str, Any]) -> Parsed:
    _check_storable(data, "", 1)
    try:
        return model.model_validate(data)
    except ValidationError as faults:
        raise _with_reason(invalid(_explain(faults, model)), faults.errors()[0]) from None


def _check_storable(value: Any, field: str, depth: int) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise invalid(f"`{field}` holds a NUL character. Remove it, or send the content as a file.").because(
                "field.characters", field=field
            )
        if not value.isascii():
            _check_encodable(value, field)
    elif isinstance(value, (dict, list)):
        if depth > limits.MAX_JSON_DEPTH:
            raise too_large("JSON nesting", limits.MAX_JSON_DEPTH, "levels")
        if isinstance(value, list):
            for member in value:
                _check_storable(member, field, depth + 1)
            return
        for key, member in value.items():
            _check_storable(key, field or "a field name", depth)
            _check_storable(member, field or key[:80], depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise invalid(f"`{field}` holds a number that is not finite. Send it as text.")


def _check_encodable(text: str, field: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise invalid(f"`{field}` is not valid Unicode: it holds a lone surrogate.").because(
            "field.characters", field=field
        ) from None


def _with_reason(refusal: WaypostError, fault: ErrorDetails) -> WaypostError:
    field = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), "")
    given, bounds = fault["input"], fault.get("ctx", {})
    if fault["type"] == "missing" or given == [] or (isinstance(given, str) and not given.strip()):
        return refusal.because("field.missing", field=field)
    if fault["type"] == "string_too_long":
        return refusal.because("field.too_long", field=field, limit=bounds["max_length"])
    if fault["type"] == "string_too_short":
        return refusal.because("field.too_short", field=field, limit=bounds["min_length"])
    return refusal.because("field.other", field=field)


def _explain(faults: ValidationError, model: type[BaseModel]) -> str:
    sentences, found = [], faults.errors(include_url=False, include_input=False)[:3]
    for fault in found:
        field = ".".join(str(part)[:80] for part in fault["loc"])
        if fault["type"] == "missing":
            sentences.append(f"`{field}` is required.")
        elif fault["type"] == "extra_forbidden":
            sentences.append(f"`{field}` is not a field of this request.")
        elif fault["type"] == "model_type":
            sentences.append(f"`{field}` must be a JSON object.")
        elif in_words := PATTERNS_IN_WORDS.get(fault.get("ctx", {}).get("pattern", "")):
            sentences.append(f"`{field}` {in_words}.")
        else:
            sentences.append(f"`{field}`: {fault['msg']}.")
    if any(fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1 for fault in found):
        # The caller may only have misnamed it, and leaving it out would change what the call means.
        names = (field.serialization_alias or name for name, field in model.model_fields.items())
        sentences.append(f"Its fields are: {', '.join(names)}.")
    return " ".join(sentences)
