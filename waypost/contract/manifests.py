"""Reading a memory manifest one item at a time.

Parsed whole, 64 MiB of JSON could take gigabytes, and would stop every other thread for seconds.
"""

import re
from collections.abc import Iterator
from typing import Any

from waypost.contract import limits
from waypost.contract.errors import WaypostError, invalid, too_large
from waypost.contract.memory import Manifest
from waypost.contract.parsing import decode_json, parse, too_many_values

_WHAT = "The manifest"
# Up to and with the next bracket or comma that is outside a string.
_NEXT_MARK = re.compile(rb'(?:[^"\[\]{},]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{},])', re.DOTALL)
# The manifest is an object, which holds the lists.
_LIST_DEPTH = 2


def read_manifest(raw: bytes) -> Manifest:
    lists, outline, outlined = [], [], 0
    for members in _lists(raw):
        lists.append(members)
        outline.append(raw[outlined : members[0].start])
        outlined = members[-1].stop
    outline.append(raw[outlined:])
    # With its lists emptied, the manifest shows their names, and any fault outside them.
    if sum(map(len, outline)) > limits.MAX_JSON_BYTES:
        raise invalid(f"{_WHAT} must be a JSON object with the lists `items` and `delete_ids`, and nothing else.")
    fields = decode_json(b"".join(outline), _WHAT)
    if not fields:
        raise invalid(f"{_WHAT} needs `items` or `delete_ids`.")
    parse(Manifest, fields)
    names = [name for name, value in fields.items() if value is not None]
    checked: dict[str, Any] = {name: _checked(raw, name, members) for name, members in zip(names, lists, strict=True)}
    return Manifest.model_construct(**checked)


def _checked(raw: bytes, name: str, members: list[slice]) -> list[Any]:
    if len(members) == 1 and not raw[members[0]].strip(b" \t\r\n"):
        return []
    checked = []
    for number, member in enumerate(members):
        what = f"{_WHAT}'s `{name}.{number}`"
        alone = decode_json(b'{"%s":[%s]}' % (name.encode(), raw[member]), what)
        if not alone[name]:
            raise invalid(f"{what} is not valid UTF-8 JSON: a comma has no value beside it.")
        try:
            checked += getattr(parse(Manifest, alone), name)
        except WaypostError as error:
            # Checked alone, it was the first of its list.
            message = error.message.replace(f"`{name}.0", f"`{name}.{number}")
            raise WaypostError(error.code, message, **error.details) from None
    return checked


def _lists(raw: bytes) -> Iterator[list[slice]]:
    """Where each list's members are. It only finds the cuts: the JSON parser judges every byte afterwards."""
    depth = at = start = values = values_before = changes = 0
    members: list[slice] | None = None
    while mark := _NEXT_MARK.match(raw, at, start + limits.MAX_MANIFEST_ITEM_BYTES + 1):
        at, sign = mark.end(), mark[1]
        if members is not None and depth == _LIST_DEPTH and sign in b",]":
            members.append(slice(start, at - 1))
            start, values_before, changes = at, values, changes + 1
            # An empty list has one blank member, and there may be two.
            if changes > limits.MAX_MANIFEST_MEMORY_CHANGES + 2:
                raise too_large("`items` with `delete_ids`", limits.MAX_MANIFEST_MEMORY_CHANGES, "changes")
            if sign == b"]":
                yield members
                members = None
        depth += (sign in b"[{") - (sign in b"]}")
        if depth == _LIST_DEPTH and sign == b"[":
            members, start = [], at
        values += sign not in b"]}"
        if values - values_before > limits.MAX_JSON_VALUES:
            raise too_many_values("An item of the manifest", limits.MAX_JSON_VALUES)
        if values > limits.MAX_MANIFEST_VALUES:
            raise too_many_values(_WHAT, limits.MAX_MANIFEST_VALUES)
        if depth < 1:
            return
    if len(raw) - start > limits.MAX_MANIFEST_ITEM_BYTES:
        raise too_large("An item of the manifest", limits.MAX_MANIFEST_ITEM_BYTES, "bytes")
