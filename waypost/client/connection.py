"""Turns a declared operation into an HTTP exchange. Every client is built on it."""

from __future__ import annotations

import json
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeVar
from urllib.parse import quote

from waypost.client.addresses import Addresses
from waypost.client.errors import LocalError, NotReached
from waypost.client.files import Progress, saving
from waypost.client.methods import Result, finish
from waypost.client.proxies import foreign_answer
from waypost.client.tls import Tls
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, too_large
from waypost.contract.operations.operation import Operation, Output

if TYPE_CHECKING:
    import httpx

    from waypost.client.light.pool import Response, Timeout

CONNECT_SECONDS = 5
# The server answers an upload only once it has passed it on to its object store, perhaps over a line as slow as this.
_PASSED_ON_BYTES_PER_SECOND = 64 << 10
_PATH_FIELD = re.compile(r"\{(\w+)\}")

# Told a download's size, it opens the file and gives the function that takes each chunk.
Saver = Callable[[int | None], AbstractContextManager[Callable[[bytes], None]]]
Item = TypeVar("Item")


class Paged(Protocol[Item]):
    """One page of any list."""

    items: list[Item]
    has_more: bool

    @property
    def next_cursor(self) -> str | None: ...


def new_request_id() -> str:
    return os.urandom(16).hex()


def timeouts(silence: float, connecting: float = CONNECT_SECONDS) -> Timeout:
    return connecting, silence, silence, silence


def every(list_page: Callable[..., Paged[Item]], /, **fields: Any) -> Iterator[Item]:
    """The items of all pages of a list: `every(client.list_mail, box="inbox")`."""
    cursor = None
    while True:
        page = list_page(**fields, cursor=cursor, limit=limits.MAX_PAGE_SIZE)
        yield from page.items
        if not page.has_more:
            return
        cursor = page.next_cursor


def checked_fields(operation: Operation[Any, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """The fields as they go on the wire. What the server would refuse for its shape is refused here."""
    declared = operation.request.model_fields
    data = {
        (name in declared and declared[name].serialization_alias) or name: _as_plain_data(value)
        for name, value in fields.items()
        if value is not None
    }
    if "request_id" in declared and "request_id" not in data:
        data["request_id"] = new_request_id()
    operation.parse(data)
    return data


def _as_plain_data(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    try:
        return to_jsonable_python(value)
    except ValueError as fault:
        if "depth exceeded" in str(fault):
            raise too_large("JSON nesting", limits.MAX_JSON_DEPTH, "levels") from None
        raise


class BaseConnection(ABC):
    """All that does not depend on whether a client blocks or is awaited."""

    _blocks = False

    def __init__(
        self,
        url: str,
        credential: str,
        *,
        fallback_urls: Sequence[str] = (),
        tls: Tls | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 45,
    ) -> None:
        """`timeout` is the longest silence, in seconds, beyond any `wait_seconds` that a call asks for.

        `headers` go with every request, for a proxy in front of the server.
        """
        credential = credential.strip()
        if not credential or not credential.isprintable():
            raise LocalError("The token or secret is empty, or has a line break or control character inside.")
        self._addresses = Addresses([url, *fallback_urls], credential, tls or Tls(), headers or {})
        self.timeout = timeout
        self.connect_seconds: float = CONNECT_SECONDS

    @property
    def url(self) -> str:
        """The address that last answered, or the direct one."""
        return self._addresses.answered or self._addresses.urls[0]

    @property
    def route(self) -> Literal["direct", "fallback"]:
        """Which kind of address last answered; a `received` receipt takes it as its `path`."""
        return self._addresses.route

    def fields_for(self, operation: Operation[Any, Any], fields: dict[str, Any]) -> dict[str, Any]:
        """The fields as they go on the wire, with a `request_id` for a write."""
        return checked_fields(operation, fields)

    def result_of(self, operation: Operation[Any, Output], data: Any) -> Output:
        return operation.result.model_validate(data)

    async def _call(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        return await self._exchange(operation, fields)

    async def _exchange(self, operation: Operation[Any, Output], fields: dict[str, Any], **way: Any) -> Output:
        method, path, data = await self._route(operation, fields)
        if method == "GET":
            request: dict[str, Any] = {"params": data} if data else {}
        else:
            content = json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()
            request = {"content": content, "headers": {"content-type": "application/json"}}
            if len(request["content"]) > limits.MAX_JSON_BYTES:
                raise too_large("The request", limits.MAX_JSON_BYTES, "bytes")
        timeout = self._timeout(min(data.get("wait_seconds", 0), limits.MAX_WAIT_SECONDS))
        try:
            answer = await self._request(method=method, url=path, timeout=timeout, **request, **way)
        except NotReached as fault:
            fault.request_id = data.get("request_id")
            raise
        return self.result_of(operation, answer)

    async def _put(
        self,
        operation: Operation[Any, Output],
        chunks: Callable[[], Iterable[bytes]],
        headers: dict[str, str],
        **fields: Any,
    ) -> Output:
        method, path, _ = await self._route(operation, fields)
        connecting, reading, writing, queueing = self._timeout()
        reading += int(headers["content-length"]) // _PASSED_ON_BYTES_PER_SECOND
        timeout = connecting, reading, writing, queueing
        answer = await self._request(chunks, method=method, url=path, headers=headers, timeout=timeout)
        return self.result_of(operation, answer)

    async def _save(
        self, operation: Operation[Any, Any], target: Path, sha256: str | None, progress: Progress | None, **fields: Any
    ) -> None:
        method, path, data = await self._route(operation, fields)
        saver = partial(saving, target, sha256, progress)
        await self._stream(saver, method=method, url=path, params=data, timeout=self._timeout())

    async def _route(self, operation: Operation[Any, Any], fields: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
        data = self.fields_for(operation, fields)
        method, pattern = operation.routes[0].split()
        # A dot is escaped too, so that no value can stand for a parent path.
        return method, _PATH_FIELD.sub(lambda name: quote(data.pop(name[1]), "").replace(".", "%2E"), pattern), data

    def _timeout(self, wait_seconds: float = 0) -> Timeout:
        return timeouts(self.timeout + wait_seconds, min(self.timeout, self.connect_seconds))

    @abstractmethod
    async def _request(self, chunks: Callable[[], Iterable[bytes]] | None = None, **request: Any) -> Any:
        """The `data` of the answer to a request, given in httpx's terms. `chunks` gives a body anew for each try."""

    @abstractmethod
    async def _stream(self, saver: Saver, **request: Any) -> None:
        """Save the answer to a request as it arrives."""

    @abstractmethod
    async def _slowly(self, work: Callable[[], Result]) -> Result:
        """Do work that would hold up an event loop."""

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...


class Connection(BaseConnection):
    _blocks = True

    def close(self) -> None:
        self._addresses.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        """Run any operation. A write gets a `request_id` unless it has one, so repeating it is safe."""
        return finish(self._call(operation, **fields))

    async def _request(
        self, chunks: Callable[[], Iterable[bytes]] | None = None, *, light: bool = False, **request: Any
    ) -> Any:
        def attempt(http: httpx.Client) -> Any:
            streamed: dict[str, Any] = {"content": chunks()} if chunks else {}
            return data_of(http.request(**request, **streamed))

        return self._addresses.exchange(attempt, light=light)

    async def _stream(self, saver: Saver, **request: Any) -> None:
        def attempt(http: httpx.Client) -> None:
            with http.stream(**request) as response:
                if response.status_code != 200:
                    response.read()
                    data_of(response)
                with saver(announced_size(response)) as write:
                    for chunk in response.iter_bytes():
                        write(chunk)

        self._addresses.exchange(attempt)

    async def _slowly(self, work: Callable[[], Result]) -> Result:
        return work()

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def announced_size(response: httpx.Response) -> int | None:
    return int(response.headers.get("content-length", 0)) or None


def data_of(response: httpx.Response | Response) -> Any:
    try:
        envelope = json.loads(response.content)
        if envelope["ok"] and 200 <= response.status_code < 300:
            return envelope["data"]
        refusal = WaypostError.from_wire(envelope["error"])
    except (ValueError, KeyError, TypeError, RecursionError):
        if response.status_code == 413:
            raise WaypostError(Code.RESOURCE_LIMIT, "A proxy in front of Waypost refused this as too large.") from None
        raise foreign_answer(response) from None
    raise refusal
