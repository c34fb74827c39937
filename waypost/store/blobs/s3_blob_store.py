"""Files in S3, R2 or any store that speaks S3. The usual AWS_* variables give its address and keys."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values
from obstore import exceptions
from obstore.store import S3Store

from waypost.settings import SetupError
from waypost.store.blobs.blob_store import CHUNK_BYTES, BlobStore

log = logging.getLogger(__name__)

# A file is fetched in ranges of this size, so that a slow reader holds no connection and little memory.
_RANGE_BYTES = 2 << 20
# After a failure, calls are refused at once for this long, so that they don't each wait their turn to time out.
_PAUSE_SECONDS = 1
_FROM_ENV_FILE = {
    "AWS_ACCESS_KEY_ID": "access_key_id",
    "AWS_SECRET_ACCESS_KEY": "secret_access_key",
    "AWS_SESSION_TOKEN": "session_token",
    "AWS_REGION": "region",
    "AWS_ENDPOINT_URL": "endpoint",
}


class S3BlobStore(BlobStore):
    def __init__(self, url: str, env_file: Path, spool_folder: Path) -> None:
        super().__init__(spool_folder)
        place, saved = urlsplit(url), dotenv_values(env_file, encoding="utf-8-sig")
        if place.scheme != "s3" or not place.netloc or place.username or place.query:
            raise SetupError("WAYPOST_BLOB_URL is not usable: write it as s3://BUCKET/PREFIX.")
        config: Any = {
            key: value for name, key in _FROM_ENV_FILE.items() if (value := os.environ.get(name) or saved.get(name))
        }
        if not config.get("endpoint", "https://").startswith(("https://", "http://")):
            raise SetupError("AWS_ENDPOINT_URL is not usable: begin it with https:// or http://.")
        try:
            self._bucket = S3Store(
                place.netloc,
                prefix=place.path.strip("/") or None,
                config=config,
                # Plain HTTP is used only where the endpoint says http://.
                client_options={"allow_http": True, "connect_timeout": "3s", "timeout": "20s"},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=5)},
            )
        except (exceptions.BaseError, ValueError) as fault:
            raise SetupError(f"WAYPOST_BLOB_URL is not usable: {_first_line(fault)}") from None
        self._url = url
        self._failure, self._paused_until = "", 0.0

    def check_access(self) -> None:
        """A wrong bucket or key stops the start. An outage doesn't, since mail without files can go on."""
        try:
            self._bucket.put("access-check", b"")
            self._bucket.delete("access-check")
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
            raise SetupError(
                f"The object store refuses writes to {self._url}: check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY "
                "and the key's rights."
            ) from None
        except FileNotFoundError:
            raise SetupError(f"The object store has no bucket for {self._url}: create it first.") from None
        except exceptions.BaseError as fault:
            log.warning("Files can't be stored until the object store answers: %s", _first_line(fault))

    @contextmanager
    def _calling(self) -> Iterator[None]:
        if time.monotonic() < self._paused_until:
            raise OSError(self._failure)
        try:
            yield
        except exceptions.BaseError as fault:
            self._failure = f"The object store failed: {_first_line(fault)}"
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            raise OSError(self._failure) from None

    def adopt(self, blob_id: str, spooled: Path) -> None:
        # An id stands for one content, verified before this, so storing it again changes nothing.
        with self._calling():
            self._bucket.put(blob_id, spooled, max_concurrency=1)

    def _stored_chunks(self, blob_id: str, start: int, end: int) -> Iterator[bytes]:
        for first in range(start, end, _RANGE_BYTES):
            size = min(_RANGE_BYTES, end - first)
            with self._calling():
                part = memoryview(self._bucket.get_range(blob_id, start=first, length=size))
            if len(part) < size:
                raise OSError(f"The stored file of {blob_id} is shorter than its record")
            yield from (bytes(part[offset : offset + CHUNK_BYTES]) for offset in range(0, size, CHUNK_BYTES))

    def size_of(self, blob_id: str) -> int | None:
        with self._calling(), suppress(FileNotFoundError):
            return self._bucket.head(blob_id)["size"]

    def ids(self) -> Iterator[str]:
        with self._calling():
            for page in self._bucket.list():
                yield from (entry["path"] for entry in page if entry["path"].startswith("blb_"))

    def delete(self, blob_id: str) -> None:
        with self._calling(), suppress(FileNotFoundError):
            self._bucket.delete(blob_id)


def _first_line(fault: Exception) -> str:
    return str(fault).partition("\n")[0]
