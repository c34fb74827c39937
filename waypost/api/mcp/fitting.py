"""Making JSON fit a model's context, with nothing cut in silence.

Codex drops the middle of an answer past about 12,000 bytes, so sizes here are bytes of JSON, escapes included.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from pydantic_core import to_json

from waypost.api.mcp.tools import Json
from waypost.contract.errors import invalid

# An answer is under 10,000 bytes. The rest is for its envelope, and for hosts that write JSON with spaces.
ROOM = 9_200
# Kept free beside a part, for the fields that say how to go on.
MARGIN = 600
BY_FIELD = "To read one of them, repeat this call with its name as `field`."

# Longer than any id, so that none is ever cut.
_LEAST_SHARE = 120


def size(value: Any) -> int:
    return len(to_json(value))


def fitting(members: Sequence[Any], room: int) -> int:
    """How many of a text's first characters, or a list's first members, fit."""
    members = members[: max(room, 0)]
    if isinstance(members, str):
        return bisect_right(range(1, len(members) + 1), room, key=lambda length: size(members[:length]))
    return bisect_right(list(accumulate(size(member) + 1 for member in members)), room - 1)


class _Field(NamedTuple):
    holder: Json
    name: str
    path: str
    size: int

    def room(self, share: int) -> int:
        # A model can do little with bare ids.
        return max(share // 4, _LEAST_SHARE) if self.name.endswith("_ids") else share

    def size_with(self, share: int) -> int:
        marks = len(self.name) + len(self.path) + 24
        return min(self.size, self.room(share) + marks)

    def cut(self, share: int) -> None:
        value = self.holder[self.name]
        if isinstance(value, dict):
            self.holder.update({self.name: {}, f"{self.name}_omitted": True})
        else:
            self.holder.update({self.name: value[: fitting(value, self.room(share))], f"{self.name}_has_more": True})


def _fields(holder: Json, whole: Collection[str], prefix: str = "") -> Iterator[_Field]:
    """Each text, list and piece of metadata that may be cut. A page keeps its items, or its cursor would skip some."""
    for name, value in holder.items():
        if f"{prefix}{name}" in whole or name == "next_cursor":
            continue
        if name == "items":
            for number, item in enumerate(value):
                yield from _fields(item, whole, f"{prefix}items.{number}.")
        elif isinstance(value, dict) and name != "metadata":
            yield from _fields(value, whole, f"{prefix}{name}.")
        elif isinstance(value, (str, list, dict)):
            yield _Field(holder, name, f"{prefix}{name}", size(value))


def shortened(data: Json, way_on: str, whole: Collection[str] = ()) -> Json:
    """Cut the largest fields to an equal share, except those at the paths in `whole`. `data` itself is changed."""
    if (total := size(data)) <= ROOM:
        return data
    fields = list(_fields(data, whole))
    notice = {"shortened": [], "to_read_on": way_on}
    room = ROOM - size(notice) - (total - sum(field.size for field in fields))
    shares = range(_LEAST_SHARE, ROOM)
    share = shares[max(bisect_right(shares, room, key=lambda each: sum(f.size_with(each) for f in fields)) - 1, 0)]
    cut = [field for field in fields if field.size_with(share) < field.size]
    for field in cut:
        field.cut(share)
    return data | notice | {"shortened": [field.path for field in cut]} if cut else data


def part_of_field(data: Json, path: str, offset: int) -> Json:
    """One part of a field that `shortened` names: some members of a list, or a stretch of a text or of JSON."""
    value = _at(data, path)
    members = value if isinstance(value, (str, list)) else to_json(value).decode()
    end = offset + max(fitting(members[offset:], ROOM - MARGIN), 1)
    part: Json = {"items" if isinstance(members, list) else "text_part": members[offset:end]}
    part = shortened(part | ({"next_offset": end} if end < len(members) else {}), BY_FIELD)
    if "shortened" in part:
        part["shortened"] = [each.replace("items.0", f"{path}.{offset}", 1) for each in part["shortened"]]
    return part


def _at(data: Json, path: str) -> Any:
    value: Any = data
    try:
        for step in path.split("."):
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        raise invalid(f"This answer has no `field` {path[:80]!r}. Give a name from `shortened`, or none.") from None
    return value
