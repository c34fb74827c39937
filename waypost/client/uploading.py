"""The three calls of an upload: announcing the file, sending its bytes, and sealing it."""

import hashlib
from typing import BinaryIO

from waypost.client.connection import BaseConnection
from waypost.client.files import Progress, read_chunks
from waypost.contract import blobs, limits
from waypost.contract.errors import Code, WaypostError, too_large
from waypost.contract.operations import agent as operations


async def upload(
    client: BaseConnection,
    file: BinaryIO,
    filename: str | None,
    content_type: str | None,
    progress: Progress | None,
    request_id: str | None,
) -> blobs.SealedBlob:
    size = file.seek(0, 2)
    if size > limits.MAX_BLOB_BYTES:
        raise too_large(filename or "The file", limits.MAX_BLOB_BYTES, "bytes")
    sha256 = await client._slowly(lambda: _sha256_of_start(file, size))
    if request_id and (earlier := await _sealed_under(client, request_id)) and earlier.sha256 == sha256:
        return earlier
    content_type = content_type or blobs.guess_content_type(filename or "")
    prepared = await client._call(
        operations.PREPARE_UPLOAD, content_type=content_type, size_bytes=size, sha256=sha256, filename=filename
    )
    headers = {name.lower(): value for name, value in prepared.required_headers.items()}
    # The bytes go to our own address, not to `upload_url`: that may be out of reach, and the token goes with them.
    await client._put(
        operations.PUT_UPLOAD,
        lambda: read_chunks(file, size, progress),
        headers | {"content-length": str(size)},
        upload_id=prepared.upload_id,
    )
    return await client._call(operations.COMMIT_UPLOAD, upload_id=prepared.upload_id, request_id=request_id)


async def _sealed_under(client: BaseConnection, request_id: str) -> blobs.SealedBlob | None:
    try:
        status = await client._call(
            operations.SUBMISSION_STATUS, operation=operations.COMMIT_UPLOAD.name, request_id=request_id
        )
    except WaypostError as refusal:
        if refusal.code == Code.NOT_FOUND:
            return None
        raise
    return blobs.SealedBlob.model_validate(status.result) if status.result else None


def _sha256_of_start(file: BinaryIO, size: int) -> str:
    digest = hashlib.sha256()
    for chunk in read_chunks(file, size, None):
        digest.update(chunk)
    return digest.hexdigest()
