"""Files in S3, R2 or any store that speaks S3. The usual AWS_* variables give its address and keys."""

import asyncio
import ctypes
import logging
import os
import platform
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values
from obstore import exceptions
from obstore.store import S3Store

from waypost.settings import SetupError
from waypost.store.blobs import s3_faults
from waypost.store.blobs.blob_store import CHUNK_BYTES, BlobStore

log = logging.getLogger(__name__)

# A file is fetched in ranges of this size, so that a slow reader holds no connection and little memory.
_RANGE_BYTES = 2 << 20
# After a failure, calls are refused at once for this long, so that they don't each wait their turn to time out.
_PAUSE_SECONDS = 1
# A call fails once the object store has been silent for this long.
_SILENT_SECONDS = 20.0
# For one range, or one part of an upload, which is 5 MiB. So a line may be as slow as 6 kB a second.
_LONGEST_TRANSFER = timedelta(minutes=15)
_PROBE = "access-check"
_FROM_ENV_FILE = {
    "AWS_ACCESS_KEY_ID": "access_key_id",
    "AWS_SECRET_ACCESS_KEY": "secret_access_key",
    "AWS_SESSION_TOKEN": "session_token",
    "AWS_REGION": "region",
    "AWS_ENDPOINT_URL": "endpoint",
}
# The options of glibc's `mallopt`.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _give_back_large_buffers() -> None:
    """Left to itself, glibc keeps freed parts and ranges for reuse, apart for each thread that has handled one."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _RANGE_BYTES // 2)
        # It is now no longer raised as needed, and its default would shrink the heap after every chunk.
        mallopt(_M_TRIM_THRESHOLD, _RANGE_BYTES)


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

        def bucket(read_timeout: timedelta) -> S3Store:
            return S3Store(
                place.netloc,
                prefix=place.path.strip("/") or None,
                config=config,
                client_options={
                    # Plain HTTP is used only where the endpoint says http://.
                    "allow_http": True,
                    "connect_timeout": "3s",
                    "read_timeout": read_timeout,
                    "timeout": _LONGEST_TRANSFER,
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=5)},
            )

        try:
            self._bucket = bucket(timedelta(seconds=_SILENT_SECONDS))
            # obstore's read timeout also runs while a request is being sent, however well that goes.
            self._bucket_for_uploads = bucket(_LONGEST_TRANSFER)
        except (exceptions.BaseError, ValueError) as fault:
            raise SetupError(f"WAYPOST_BLOB_URL is not usable: {s3_faults.summary(fault)}") from None
        _give_back_large_buffers()
        self._url = url
        self._failure, self._paused_until = "", 0.0

    def check_access(self) -> None:
        """A wrong bucket, region, key or right stops the start. An outage doesn't, since other mail can go on."""

        def get() -> None:
            # Another server that is starting may have deleted it.
            with suppress(FileNotFoundError):
                self._bucket.get(_PROBE)

        tries: dict[str, Callable[[], object]] = {
            "put": lambda: self._bucket.put(_PROBE, b""),
            "get": get,
            "delete": lambda: self._delete(_PROBE),
            "list": lambda: next(iter(self._bucket.list(chunk_size=1)), None),
        }
        for action, attempt in tries.items():
            try:
                attempt()
            except (exceptions.BaseError, FileNotFoundError) as fault:
                if sentence := s3_faults.wrong_setting(fault, self._url, action):
                    raise SetupError(sentence) from None
                log.warning("Large files can't be stored until the object store answers: %s", s3_faults.summary(fault))
                return

    @contextmanager
    def _calling(self) -> Iterator[None]:
        if time.monotonic() < self._paused_until:
            raise OSError(self._failure)
        try:
            yield
        except exceptions.BaseError as fault:
            self._failure = f"The object store failed: {s3_faults.summary(fault)}"
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            raise OSError(self._failure) from None

    def adopt(self, blob_id: str, spooled: Path) -> None:
        # An id stands for one content, verified before this, so storing it again changes nothing.
        # The calling thread may have an event loop already, so the upload's runs in another.
        with self._calling(), ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, self._upload(blob_id, spooled)).result()

    async def _upload(self, blob_id: str, spooled: Path) -> None:
        """obstore doesn't tell whether a part is moving. So it gets time as long as the store answers at all."""
        upload = asyncio.ensure_future(self._bucket_for_uploads.put_async(blob_id, spooled, max_concurrency=1))
        watching = asyncio.create_task(self._fail_once_silent())
        try:
            await asyncio.wait([upload, watching], return_when=asyncio.FIRST_COMPLETED)
            (upload if upload.done() else watching).result()
        finally:
            upload.cancel()
            watching.cancel()

    async def _fail_once_silent(self) -> None:
        while True:
            await asyncio.sleep(_SILENT_SECONDS / 4)
            # To a key that may list only under a prefix, AWS answers 403 for what isn't there.
            with suppress(FileNotFoundError, exceptions.PermissionDeniedError):
                await self._bucket.head_async(_PROBE)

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
        with self._calling():
            self._delete(blob_id)

    def _delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._bucket.delete(name)
