"""Files and notes, in the form that a model can take in: text in parts, and an image as an image."""

import base64

from waypost.api.mcp.calls import Call
from waypost.api.mcp.fitting import BY_FIELD, MARGIN, ROOM, shortened, size
from waypost.api.mcp.tools import Json
from waypost.contract.blobs import IMAGE_SIGNATURE_BYTES, image_type_of
from waypost.contract.errors import invalid
from waypost.contract.operations import agent

# 5 MB as base64, which is the most that Anthropic's API takes.
_IMAGE_BYTES = 3_750_000
_BASE64_BYTES = 8 << 10
_HOW_TO_SAVE = "To save it, give `path` if this tool has that argument, or run `waypost download` with its blob_id."
_TOO_LONG = "It is too long to come whole. Give its `path` to read it in parts."
# A note's metadata gives way to its text, down to this much.
_METADATA_BESIDE_TEXT = 500


async def get_blob(call: Call) -> Json:
    request = {"offset": 0} | call.given
    blob = await (call.answer(**request) if call.is_whole else _text_part(call, request))
    if "text" in blob and not blob.get("has_stray_bytes"):
        return blob
    # A model's API refuses an image that is not what its type says, so the sender's word for it won't do.
    if image_type := image_type_of(await _content(call, blob, IMAGE_SIGNATURE_BYTES)):
        blob = {name: value for name, value in blob.items() if name not in ("offset", "text", "has_stray_bytes")}
        blob["next_offset"] = None
        if blob["size_bytes"] > _IMAGE_BYTES:
            return blob | {"text_omitted": f"It is an image, and too large to show. {_HOW_TO_SAVE}"}
        call.images.append({"type": "image", "mimeType": image_type, "data": await _base64(call, blob)})
    if not call.is_whole and (image_type or "text" in blob):
        return blob
    if blob["size_bytes"] <= (_BASE64_BYTES if call.is_whole else (ROOM - size(blob) - 16) // 4 * 3):
        return blob | {"base64": await _base64(call, blob)}
    if image_type or "text" in blob:
        return blob
    return blob | {"text_omitted": f"It is not text, and too large for base64. {_HOW_TO_SAVE}"}


async def _content(call: Call, blob: Json, most_bytes: int) -> bytes:
    chunks = await call.service.files.chunks(blob["blob_id"], 0, min(most_bytes, blob["size_bytes"]))
    return b"".join([chunk async for chunk in chunks])


async def _base64(call: Call, blob: Json) -> str:
    return base64.b64encode(await _content(call, blob, blob["size_bytes"])).decode()


async def _text_part(call: Call, request: Json, room: int | None = None) -> Json:
    """Escapes and UTF-16 make a text's JSON longer than its bytes, so a part that is too long is asked for again."""
    blob = await call.answer_of(agent.GET_BLOB, **{"length": room or ROOM} | request)
    while "text" in blob:
        # The margin is for `next_offset`, which may have been null.
        free = room or ROOM - size(blob | {"text": ""}) - 16
        if size(blob["text"]) <= free:
            break
        covered = (blob["next_offset"] or blob["size_bytes"]) - blob["offset"]
        length = covered * free // size(blob["text"]) * 49 // 50
        blob = await call.answer_of(agent.GET_BLOB, **request | {"length": length})
    return blob


async def read_memory(call: Call) -> Json:
    """`text` is a whole note or absent, since a model writes back what it finds there."""
    offset = call.extra.get("offset", 0)
    if offset and "path" not in call.given:
        raise invalid("`offset` reads on in one note, so give its `path` too. For the next page, give `cursor`.")
    if offset:
        call.given["include_text"] = True
    page = await call.page(_without_long_texts)
    if "path" in call.given and call.given.get("include_text") and len(page["items"]) == 1:
        await _add_part(call, page, offset)
    return shortened(
        page, BY_FIELD, whole=("items.0.path", "items.0.text", "items.0.text_part", "items.0.text_omitted")
    )


def _room_for_text(page: Json, item: Json) -> int:
    bare = item | {"text": "", "metadata": {}}
    return ROOM - MARGIN - size(page | {"items": [bare]}) - min(size(item.get("metadata")), _METADATA_BESIDE_TEXT)


def _without_long_texts(page: Json) -> Json:
    for item in page["items"]:
        if "text" in item and size(item["text"]) > _room_for_text(page, item):
            del item["text"]
            item["text_omitted"] = _TOO_LONG
    return page


async def _add_part(call: Call, page: Json, offset: int) -> None:
    [item] = page["items"]
    if not (offset or item.get("text_omitted") == _TOO_LONG or item.get("size_bytes", 0) > ROOM):
        return
    part = await _text_part(call, {"blob_id": item["blob_id"], "offset": offset}, _room_for_text(page, item))
    item.pop("text", None)
    if "text" not in part:
        item["text_omitted"] = "It is not text. Give its blob_id to waypost_blob_get."
        return
    item |= {"text_part": part["text"], "text_omitted": "`text_part` is only a part: never save it as the note."}
    if part["next_offset"] is not None:
        item["next_offset"] = part["next_offset"]
        item["text_omitted"] += f" To read on, repeat with revision {page['revision']} and offset = next_offset."
