"""Files: the three steps of an upload, small inline files, and reading."""

import base64
import binascii
import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from waypost.contract import limits
from waypost.contract.errors import invalid, too_large
from waypost.contract.fields import (
    OMITTED_IF_UNSET,
    AgentRequest,
    AgentWrite,
    Committed,
    ContentType,
    Count,
    FileContent,
    Filename,
    Id,
    Model,
    Request,
    Sha256,
    Timestamp,
)

_IMAGE_STARTS = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
IMAGE_TYPES = tuple(_IMAGE_STARTS)
IMAGE_SIGNATURE_BYTES = 12


def _check_size(size: int) -> int:
    if size > limits.MAX_BLOB_BYTES:
        raise too_large("`size_bytes`", limits.MAX_BLOB_BYTES, "bytes")
    return size


class InlineFile(Request):
    filename: Filename
    text: FileContent | None = None
    base64: FileContent | None = None
    content_type: ContentType | None = None

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.text is None) == (self.base64 is None):
            raise invalid("An inline file needs exactly one of `text` and `base64`.")
        self.content()
        return self

    def content(self) -> bytes:
        if self.base64 is None:
            return (self.text or "").encode()
        try:
            return base64.b64decode("".join(self.base64.split()), validate=True)
        except (binascii.Error, ValueError):
            raise invalid("`base64` is not valid base64. Use the standard alphabet, with padding.") from None


class PrepareUpload(AgentWrite):
    content_type: ContentType
    size_bytes: Annotated[Count, AfterValidator(_check_size)]
    sha256: Sha256
    filename: Filename | None = None


class PreparedUpload(Committed):
    upload_id: str
    blob_id: str
    upload_url: str
    expires_at: Timestamp
    required_headers: dict[str, str]


class PutUpload(AgentRequest):
    upload_id: Id


class Uploaded(Model):
    upload_id: str
    already_uploaded: bool


class CommitUpload(AgentWrite):
    upload_id: Id


class SealedBlob(Committed):
    blob_id: str
    size_bytes: int
    content_type: str
    sha256: str


class DownloadBlob(AgentRequest):
    blob_id: Id


class GetBlob(DownloadBlob):
    # Given, it asks for one part of a text file. It counts bytes; pass on `next_offset`.
    offset: Count | None = None
    # For a shorter part: the most bytes of the file that it may cover. One character takes up to four.
    length: Annotated[Count, Field(ge=4)] | None = None


class Attachment(Model):
    blob_id: str
    filename: str | None
    content_type: str
    size_bytes: int
    sha256: str


class BlobInfo(Attachment):
    download_url: str
    requires_authorization: bool = True
    offset: Annotated[int | None, OMITTED_IF_UNSET] = None
    text: Annotated[str | None, OMITTED_IF_UNSET] = None
    next_offset: int | None = None
    # Some bytes of this part were no characters, and stand in `text` as U+FFFD.
    has_stray_bytes: Annotated[bool | None, OMITTED_IF_UNSET] = None


def image_type_of(start: bytes) -> str | None:
    """By a file's first bytes, if it is an image that browsers and models take."""
    return next((kind for kind, pattern in _IMAGE_STARTS.items() if re.match(pattern, start)), None)


def guess_content_type(filename: str) -> str:
    import mimetypes

    # As a path: a name that begins with `data:` would be read as a URL, and choose any text as its type.
    content_type, compression = mimetypes.guess_type(f"/{filename}")
    return content_type if content_type and not compression else "application/octet-stream"
