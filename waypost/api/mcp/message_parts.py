"""A long message in parts, each of which fits an answer.

Offsets count the body's characters, and go on past its end through whatever else the sender wrote.
"""

from collections.abc import Sequence
from typing import Any

from waypost.api.mcp.fitting import fitting, size
from waypost.api.mcp.tools import Json
from waypost.contract.errors import invalid

# For what the sender wrote. The rest of an answer is for what may change between two calls, such as a task's notes,
# so that the same message always falls into the same parts.
_ROOM = 7_500


class Parts:
    def __init__(self, message: Json) -> None:
        self._message = message
        self._runs: dict[str, Sequence[Any]] = {
            "text": message["body"]["text"],
            # A step that holds nothing, so that a part with only a very long subject still moves the offset on.
            "end_of_text": [None],
            "options": message["body"].get("options", []),
            "note": message.get("note", ""),
            # Programs put whole traces here. What no part can hold is named in the last one, to be asked for.
            **{name: [message[name]] for name in ("metadata", "source") if 0 < _size_of(message, name) < _ROOM - 1},
            "attachments": message.get("attachments", []),
        }
        # The fields of a part that must not be shortened any further.
        self.whole = ("subject", "body", *self._runs)
        self._length = sum(map(len, self._runs.values()))

    def at(self, offset: int) -> Json:
        if offset > self._length:
            raise invalid("`offset` lies past the end of this message. Leave it out, or pass `next_offset` unchanged.")
        taken, end = self._take(offset)
        taken.pop("end_of_text", None)
        part = {name: value for name, value in self._message.items() if name not in self._runs}
        part["body"] = {"text": taken.pop("text", "")} | (
            {"options": taken.pop("options")} if "options" in taken else {}
        )
        part |= {name: run[0] if name in ("metadata", "source") else run for name, run in taken.items()}
        if offset:
            del part["subject"]
        if end == self._length:
            return part
        for name in {"inputs", "metadata", "source"} - taken.keys():
            part.pop(name, None)
        if "obligation" in part:
            part["obligation"] = {
                key: value for key, value in part["obligation"].items() if key not in ("note", "notes")
            }
        return part | {"next_offset": end}

    def lead_to(self, offset: int) -> bool:
        """Whether a reader that began at the start, and skipped nothing, is given this offset."""
        reached = 0
        while reached < min(offset, self._length):
            reached = self._take(reached)[1]
        return reached == offset and offset < self._length

    def _take(self, offset: int) -> tuple[Json, int]:
        room = _ROOM - (0 if offset else size(self._message["subject"]))
        taken, start, end = {}, offset, offset
        for name, run in self._runs.items():
            rest, start = run[start : start + _ROOM], max(start - len(run), 0)
            if count := fitting(rest, room):
                taken[name] = rest[:count]
                room, end = room - size(taken[name]), end + count
            if count < len(rest):
                break
        return taken, end


def _size_of(message: Json, name: str) -> int:
    return size(message[name]) if name in message else 0
