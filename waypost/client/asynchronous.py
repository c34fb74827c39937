"""The clients for asyncio. Their methods are declared in `agent` and `owner`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import ExitStack
from typing import Any, Self

import httpx

from waypost.client.agent import AgentMethods
from waypost.client.connection import BaseConnection, Item, Paged, Saver, announced_size, data_of
from waypost.client.methods import Result
from waypost.client.owner import OwnerMethods
from waypost.contract import limits
from waypost.contract.operations.operation import Operation, Output


async def every(list_page: Callable[..., Awaitable[Paged[Item]]], /, **fields: Any) -> AsyncIterator[Item]:
    """The items of all pages of a list: `async for item in every(client.list_mail, box="inbox")`."""
    cursor = None
    while True:
        page = await list_page(**fields, cursor=cursor, limit=limits.MAX_PAGE_SIZE)
        for item in page.items:
            yield item
        if not page.has_more:
            return
        cursor = page.next_cursor


class AsyncConnection(BaseConnection):
    async def aclose(self) -> None:
        await self._addresses.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def call(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        """Run any operation. A write gets a `request_id` unless it has one, so repeating it is safe."""
        return await self._call(operation, **fields)

    async def _request(self, chunks: Callable[[], Iterable[bytes]] | None = None, **request: Any) -> Any:
        async def attempt(http: httpx.AsyncClient) -> Any:
            streamed: dict[str, Any] = {"content": _one_by_one(chunks())} if chunks else {}
            return data_of(await http.request(**request, **streamed))

        return await self._addresses.exchange_async(attempt)

    async def _stream(self, saver: Saver, **request: Any) -> None:
        async def attempt(http: httpx.AsyncClient) -> None:
            async with http.stream(**request) as response:
                if response.status_code != 200:
                    await response.aread()
                    data_of(response)
                with ExitStack() as saving:
                    write = saving.enter_context(saver(announced_size(response)))
                    async for chunk in response.aiter_bytes():
                        write(chunk)
                    # Closing the file waits for the disk.
                    await self._slowly(saving.pop_all().close)

        await self._addresses.exchange_async(attempt)

    async def _slowly(self, work: Callable[[], Result]) -> Result:
        return await asyncio.to_thread(work)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class AsyncClient(AgentMethods, AsyncConnection):
    """`Client`, with every method awaited. Cancelling a call closes its connection, which ends a wait."""


class AsyncOwnerClient(OwnerMethods, AsyncConnection):
    """`OwnerClient`, with every method awaited."""

    async def as_actor(self) -> AsyncClient:
        """An agent's client that acts as the owner's own Actor in this Space. Close it separately."""
        return await self._as_actor(AsyncClient)


async def _one_by_one(chunks: Iterable[bytes]) -> AsyncIterator[bytes]:
    for chunk in chunks:
        yield chunk
