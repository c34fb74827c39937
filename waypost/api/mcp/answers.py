"""Running a tool, with an answer that fits a model's context. Nothing is cut in silence, and no text is cut at all.

Hosts cut a tool's answer somewhere between 12,000 and 50,000 characters.
"""

import base64
from bisect import bisect_right
from itertools import accumulate
from typing import Any

from pydantic_core import to_json

from waypost.api.mcp.arguments import as_request_fields
from waypost.api.mcp.tools import Json, Tool
from waypost.contract.errors import invalid
from waypost.contract.operations import agent
from waypost.service import Principal, Service

# In characters of JSON.
_PAGE = 30_000
_PAGE_WITH_TEXTS = 11_000
_ONE_TEXT = 30_000
_METADATA = 8_000
_DESCRIPTION = 20_000
# What a longer description keeps of each list.
_DIRECTORY = 5_000
_COLLECTIONS = 2_500
_IDS = 1_000

_INLINE_BINARY_BYTES = 8 << 10


async def run(service: Service, caller: Principal, tool: Tool, arguments: Json) -> Json:
    operation, given = tool.operation, as_request_fields(tool, arguments)
    query = given.pop("query", "") if operation is agent.DESCRIBE else ""

    async def call(**changed: Any) -> Json:
        result = await service.call(caller, operation, operation.parse(tool.defaults | given | changed))
        data = result.model_dump(mode="json")
        return _without_long_texts(data) if operation is agent.READ_MEMORY else data

    data = await call()
    # A caller that names a page size gets it, unless texts come along.
    if given.get("include_text") or ("limit" in tool.defaults and "limit" not in given):
        room = _PAGE_WITH_TEXTS if given.get("include_text") else _PAGE
        while len(data["items"]) > (fitting := max(len(_within(data["items"], room)), 1)):
            data = await call(limit=fitting)
    elif operation is agent.DESCRIBE:
        _shorten_description(data, query)
    elif operation is agent.OPEN_MESSAGE and _size(data["metadata"]) > _METADATA:
        data |= {"metadata": {}, "metadata_omitted": "It is too long to come along. waypost_message_get has it."}
    elif operation is agent.GET_BLOB and "text" not in data:
        data |= await _in_place_of_text(service, data)
    return data


def _size(value: Any) -> int:
    return len(to_json(value).decode())


def _within(items: list[Any], room: int) -> list[Any]:
    return items[: bisect_right(list(accumulate(map(_size, items))), room)]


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
