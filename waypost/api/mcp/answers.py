"""Running a tool, with an answer that fits a model's context. Nothing is cut in silence, and no text is cut at all.

Hosts cut a tool's answer somewhere between 12,000 and 50,000 characters.
"""

import base64
from bisect import bisect_right
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pydantic_core import to_json

from waypost.api.intake import Visit
from waypost.api.mcp.arguments import as_request_fields
from waypost.api.mcp.tools import Json, Tool
from waypost.contract.errors import invalid
from waypost.contract.operations import agent
from waypost.contract.operations.operation import Operation
from waypost.service import Service

# In characters of JSON.
_PAGE = 30_000
_PAGE_WITH_TEXTS = 11_000
_ONE_TEXT = 30_000
_METADATA = 8_000
_INPUTS = 4_000
_DESCRIPTION = 20_000
# When `describe` is longer than _DESCRIPTION, each of its lists is cut to this many characters.
_DIRECTORY = 5_000
_COLLECTIONS = 2_500
_IDS = 1_000

_INLINE_BINARY_BYTES = 8 << 10


@dataclass
class _Call:
    service: Service
    visit: Visit
    tool: Tool
    given: Json

    async def answer(self, **changed: Any) -> Json:
        operation = self.tool.operation
        request = operation.parse(self.tool.defaults | self.given | changed)
        return (await self.visit.call(operation, request)).model_dump(mode="json")


async def run(service: Service, visit: Visit, tool: Tool, arguments: Json) -> Json:
    call = _Call(service, visit, tool, as_request_fields(tool, arguments))
    return await _SPECIAL_ANSWERS.get(tool.operation, _fitted)(call)


async def _fitted(call: _Call, shorten: Callable[[Json], Json] = lambda data: data) -> Json:
    """The operation's own answer. A page that is too long is asked for again with a smaller `limit`."""
    data, with_texts = shorten(await call.answer()), call.given.get("include_text")
    # A `limit` that the caller gave is respected, unless the page includes the notes' texts.
    if with_texts or ("limit" in call.tool.defaults and "limit" not in call.given):
        room = _PAGE_WITH_TEXTS if with_texts else _PAGE
        while len(data["items"]) > (fitting := max(len(_within(data["items"], room)), 1)):
            data = shorten(await call.answer(limit=fitting))
    return data


async def _describe(call: _Call) -> Json:
    query = call.given.pop("query", "")
    data = await call.answer()
    _shorten_description(data, query)
    return data


async def _open_message(call: _Call) -> Json:
    return _shorten_message(await call.answer())


async def _claim(call: _Call) -> Json:
    if call.given.get("offset") and "message_id" not in call.given:
        # The model means to read on, and would take a second task.
        raise invalid("To read on in a task, call waypost_open with its `message_id` and this `offset`.")
    data = await call.answer()
    return data | {"task": data["task"] and _shorten_message(data["task"])}


async def _get_blob(call: _Call) -> Json:
    data = await call.answer()
    return data if "text" in data else data | await _in_place_of_text(call.service, data)


async def _read_memory(call: _Call) -> Json:
    return await _fitted(call, _without_long_texts)


# The tools whose answer differs from the operation's by more than its page size.
_SPECIAL_ANSWERS: dict[Operation[Any, Any], Callable[[_Call], Awaitable[Json]]] = {
    agent.DESCRIBE: _describe,
    agent.OPEN_MESSAGE: _open_message,
    agent.CLAIM: _claim,
    agent.GET_BLOB: _get_blob,
    agent.READ_MEMORY: _read_memory,
}


def _size(value: Any) -> int:
    return len(to_json(value).decode())


def _within(items: list[Any], room: int) -> list[Any]:
    return items[: bisect_right(list(accumulate(map(_size, items))), room)]


def _shorten_message(message: Json) -> Json:
    if _size(message["metadata"]) > _METADATA:
        message |= {"metadata": {}, "metadata_omitted": "It is too long to come along. waypost_message_get has it."}
    inputs = message.get("inputs", [])
    if len(kept := _within(inputs, _INPUTS)) < len(inputs):
        message["inputs"] = kept
        message["more_input_ids"] = [each["result_message_id"] for each in inputs[len(kept) :]]
        message["inputs_omitted"] = "They are too many to come along. Give each of more_input_ids to waypost_open."
    return message


def _without_long_texts(page: Json) -> Json:
    for item in page["items"]:
        if _size(item.get("text")) > _ONE_TEXT:
            del item["text"]
            item["text_omitted"] = "It is too long to come whole. Read it in parts with waypost_blob_get."
    return page


def _shorten_description(data: Json, query: Any) -> None:
    if not isinstance(query, str):
        raise invalid("`query` must be text.")
    data["directory"] = _matching(data["directory"], query, "handle", "display_name", "description")
    data["memory_collections"] = _matching(data["memory_collections"], query, "scope", "display_name")
    if _size(data) <= _DESCRIPTION:
        return
    usual_id = data["default_recipient_id"]
    data["directory"].sort(key=lambda entry: (entry["handle"] != "owner", entry["actor_id"] != usual_id))
    data["note"] = "Lists marked _has_more are shortened. Give `query` to find an agent or a collection."
    _shorten(data, directory=_DIRECTORY, memory_collections=_COLLECTIONS, allowed_recipient_ids=_IDS)
    _shorten(data["resource_grants"], **dict.fromkeys(data["resource_grants"], _IDS))


def _shorten(lists: Json, **rooms: int) -> None:
    for name, room in rooms.items():
        if len(kept := _within(lists[name], room)) < len(lists[name]):
            lists |= {name: kept, f"{name}_has_more": True}


def _matching(entries: list[Json], query: str, *fields: str) -> list[Json]:
    words = query.casefold().split()
    return [entry for entry in entries if all(any(word in entry[name].casefold() for name in fields) for word in words)]


async def _in_place_of_text(service: Service, blob: Json) -> Json:
    if blob["size_bytes"] > _INLINE_BINARY_BYTES:
        return {"text_omitted": "It is not UTF-8 text, and too large for base64. GET download_url with your token."}
    chunks = await service.files.chunks(blob["blob_id"], 0, blob["size_bytes"])
    return {"base64": base64.b64encode(b"".join([chunk async for chunk in chunks])).decode()}
