"""Downloads. Whatever a file claims to be, a browser is told to save it and never to run it."""

import logging
import re
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse
from starlette.types import ASGIApp, Send

from waypost.api.envelope import Headers, failure
from waypost.contract.blobs import Attachment
from waypost.contract.errors import WaypostError, invalid
from waypost.contract.memory import Export
from waypost.service import Service

_RANGE = re.compile(rb"bytes=(\d{0,18})-(\d{0,18})")

log = logging.getLogger(__name__)


class _Download(StreamingResponse):
    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except WaypostError:
            # It is too late to refuse. The answer is left unfinished, so the server closes the connection.
            log.warning("A download broke off: a file was removed meanwhile, or can't be read.")


def _as_attachment(filename: str) -> dict[str, str]:
    name = re.sub(r"[/\\\x00-\x1f\x7f]", "_", filename)
    plain = re.sub(r"[^A-Za-z0-9._ ()-]", "_", name)
    return {
        "content-disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}",
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
        "content-security-policy": "default-src 'none'; sandbox",
        "cross-origin-resource-policy": "same-site",
    }


async def blob_answer(service: Service, blob: Attachment, method: str, asked: Headers) -> ASGIApp:
    etag = f'"{blob.sha256}"'
    headers = _as_attachment(blob.filename or blob.blob_id) | {"etag": etag, "accept-ranges": "bytes"}
    if etag.encode() in asked.get(b"if-none-match", b""):
        return Response(status_code=304, headers=headers)
    wanted = _wanted_range(asked, etag, blob.size_bytes)
    start, end = wanted or (0, blob.size_bytes)
    if wanted and start >= end:
        refusal = failure(invalid(f"The Range lies outside this file of {blob.size_bytes:,} bytes."))
        refusal.status = 416
        refusal.headers.append((b"content-range", b"bytes */%d" % blob.size_bytes))
        return refusal
    if wanted:
        headers["content-range"] = f"bytes {start}-{end - 1}/{blob.size_bytes}"
    headers |= {"content-type": blob.content_type.strip(), "content-length": str(end - start)}
    chunks = await service.files.chunks(blob.blob_id, start, start if method == "HEAD" else end)
    return _Download(chunks, 206 if wanted else 200, headers)


def _wanted_range(asked: Headers, etag: str, size: int) -> tuple[int, int] | None:
    """One range of bytes. Any other form may be ignored, by RFC 9110, and gets the whole file."""
    match = _RANGE.fullmatch(asked.get(b"range", b""))
    if match is None or not any(match.groups()) or asked.get(b"if-range", etag.encode()) != etag.encode():
        return None
    first, last = match.groups()
    if not first:
        return max(size - int(last), 0), size
    return int(first), min(int(last) + 1, size) if last else size


async def zip_answer(service: Service, export: Export) -> ASGIApp:
    headers = _as_attachment(f"{export.collection_id}-r{export.revision}.zip")
    return _Download(await service.files.zipped(export), headers=headers, media_type="application/zip")
