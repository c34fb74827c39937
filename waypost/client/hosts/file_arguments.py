"""The argument `path`, which only the bridge has: a file to attach, to hand in as a result, or to save."""

import asyncio
import base64
import hashlib
import json
from collections.abc import Awaitable, Callable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waypost.client.connection import new_request_id
from waypost.client.hosts.mcp_connection import VERSION_KEY, Json, McpConnection, part
from waypost.client.hosts.project_files import Project
from waypost.client.hosts.reserving import as_list
from waypost.contract import limits
from waypost.contract.errors import WaypostError, invalid, too_large
from waypost.contract.light.deferred import LoadedOnUse

if TYPE_CHECKING:
    from waypost.contract import blobs, fields, parsing
else:
    blobs, fields, parsing = map(LoadedOnUse, ["blobs", "fields", "parsing"])

# Up to this much goes inside the call itself, which as base64 leaves room for the longest body.
_INLINE_BYTES = 256 << 10

Relay = Callable[[Json], Awaitable[Json]]


def offer(tools: list[Json]) -> None:
    """Add `path` to the server's list of tools."""
    for tool in tools:
        offered = tool["inputSchema"].get("properties", {})
        match tool["name"]:
            case "waypost_send":
                offered["attachments"]["description"] = "Each a path in the project, or filename and text"
                offered["attachments"]["items"]["properties"]["path"] = {"type": "string"}
                del offered["attachments"]["items"]["required"]
            case "waypost_complete":
                offered["result"]["description"] = "The work as plain text"
                offered["path"] = {"type": "string", "description": "Or a file in the project"}
            case "waypost_blob_get":
                offered["path"] = {"type": "string", "description": "Saves it there, in the project"}
                tool["annotations"] = {"destructiveHint": False, "openWorldHint": False}


class FileArguments:
    def __init__(self, connection: McpConnection, folder: Path) -> None:
        self._connection = connection
        self._folder = folder
        self._upload_key = new_request_id()

    @cached_property
    def _project(self) -> Project:
        return Project(self._folder)

    async def call(self, request: Json, relay: Relay) -> Json:
        """Relay a `tools/call`, once its `path` has become a file. A call that saves one is answered here."""
        arguments = part(request, "params", "arguments")
        try:
            match part(request, "params").get("name"):
                case "waypost_send":
                    await self._attach(arguments)
                case "waypost_complete":
                    await self._hand_in(arguments)
                case "waypost_blob_get" if path := _take_path(arguments):
                    return _answer(request, {"ok": True, "data": await self._save(arguments.get("blob_id"), path)})
        except (OSError, WaypostError) as fault:
            refusal = invalid(f"`path` can't be used: {fault.strerror}.") if isinstance(fault, OSError) else fault
            return _answer(request, {"ok": False, "error": refusal.to_wire()})
        return await relay(request)

    async def _attach(self, arguments: Json) -> None:
        given = as_list(arguments.get("attachments"))
        files = [_object_in(file) for file in (given if isinstance(given, list) else [given])]
        if not any(isinstance(file, dict) and "path" in file for file in files):
            return
        if len(files) > limits.MAX_MESSAGE_ATTACHMENTS:
            raise too_large("`attachments`", limits.MAX_MESSAGE_ATTACHMENTS, "files")
        inline, uploaded, room = [], [], _INLINE_BYTES
        for file in files:
            if isinstance(file, dict) and (path := _take_path(file)):
                file = await self._load(path, file, room)
                if isinstance(file, str):
                    uploaded.append(file)
                    continue
                room -= len(file["base64"]) * 3 // 4
            inline.append(file)
        arguments["attachments"] = inline
        if uploaded:
            earlier = as_list(arguments.get("attachment_ids")) or []
            arguments["attachment_ids"] = [*earlier, *uploaded] if isinstance(earlier, list) else earlier

    async def _hand_in(self, arguments: Json) -> None:
        """A `result` that is text stays text, even if it reads as an object with a `path`."""
        file = part(arguments, "result")
        beside, inside = _take_path(arguments), _take_path(file)
        if not (path := beside or inside):
            return
        if arguments.get("result_ref") or (beside and (inside or arguments.get("result"))):
            raise invalid("Give only one of `path`, `result` and `result_ref`. Words to go with a file are its `note`.")
        loaded = await self._load(path, file, _INLINE_BYTES)
        arguments |= {"result": None, "result_ref": loaded} if isinstance(loaded, str) else {"result": loaded}

    async def _load(self, path: str, file: Json, room: int) -> Json | str:
        """The file as an inline one if it fits the room, or else the id under which it is now uploaded."""
        if file.get("text") or file.get("base64"):
            raise invalid("A file takes only one of `path`, `text` and `base64`.")
        content = await asyncio.to_thread(lambda: self._project.read(path))
        name = str(file.get("filename") or Path(path).name)
        if len(content) <= room:
            return file | {"filename": name, "text": None, "base64": base64.b64encode(content).decode()}
        content_type = file.get("content_type") or None
        # A repeated call must name the same upload, or the server would not know it for a repeat.
        key = hashlib.sha256(json.dumps([self._upload_key, name, content_type]).encode() + content).hexdigest()
        sealed = await self._connection.through_client(
            lambda client: client.upload(content, filename=name, content_type=content_type, request_id=key)
        )
        return sealed.blob_id

    async def _save(self, blob_id: Any, path: str) -> Json:
        blob = await self._connection.through_client(lambda client: client.get_blob(blob_id))
        place = await asyncio.to_thread(lambda: self._project.place_for(path, blob.sha256))
        await self._connection.through_client(lambda client: client.download(blob.blob_id, place, sha256=blob.sha256))
        return blob.model_dump(include=set(blobs.Attachment.model_fields)) | {"saved_to": path}


@cache
def _with_path() -> Any:
    class WithPath(fields.Request):
        path: fields.Line

    return WithPath


def _take_path(holder: Json) -> str | None:
    path = holder.pop("path", None)
    return parsing.parse(_with_path(), {"path": path}).path if path else None


def _object_in(file: Any) -> Any:
    """The server takes an object as JSON text too. Any other text is a path."""
    if isinstance(file, str) and not file.lstrip().startswith("{"):
        return file if file.strip().lower() in parsing.WORDS_FOR_NOTHING else {"path": file}
    try:
        return json.loads(file) if isinstance(file, str) else file
    except (ValueError, RecursionError):
        return file


def _answer(request: Json, envelope: Json) -> Json:
    text = json.dumps(envelope, ensure_ascii=False, separators=(",", ":"))
    result = {"content": [{"type": "text", "text": text}], "structuredContent": envelope, "isError": not envelope["ok"]}
    # From 2026-07-28 on, a request names its version in `_meta`, and a result must say that it is complete.
    is_modern = VERSION_KEY in part(request, "params", "_meta")
    return {"result": result | ({"resultType": "complete"} if is_modern else {})}
