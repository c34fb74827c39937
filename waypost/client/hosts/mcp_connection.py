"""Calls to the mailbox's `/mcp`.

The server keeps no session, so each message is one HTTP request, and a restart between two of them goes unnoticed.
"""

from __future__ import annotations

import asyncio
import json
import re
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

from waypost.client.addresses import Addresses
from waypost.client.connection import timeouts
from waypost.client.errors import NotReached
from waypost.client.profiles import Profile, read_profile
from waypost.client.proxies import foreign_answer
from waypost.client.rotation import profile_after, profile_now
from waypost.contract import limits
from waypost.contract.errors import WaypostError

if TYPE_CHECKING:
    import httpx

    from waypost.client.asynchronous import AsyncClient
    from waypost.client.light.pool import Response, Timeout

_TIMEOUT = timeouts(limits.MAX_WAIT_SECONDS + 5)
# A host waits for these as it starts. They change nothing and never wait, so they need not be cancelled.
_OPENING_METHODS = ("initialize", "server/discover", "tools/list")
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_HEADER_VALUE = re.compile(r"[!-~]{1,256}")

Json = dict[str, Any]
Outcome = TypeVar("Outcome")


class McpConnection:
    def __init__(self, profile: Profile, *, all_tools: bool = False) -> None:
        self._path = "/mcp?tools=all" if all_tools else "/mcp"
        self._version: str | None = None
        self._use(profile)

    async def request(self, message: Json, timeout: Timeout = _TIMEOUT) -> Json:
        """The JSON-RPC answer."""
        answer = await self._with_current_token(lambda: self._post(message, timeout))
        if message["method"] == "initialize":
            self._version = part(answer, "result").get("protocolVersion")
        return answer

    async def through_client(self, work: Callable[[AsyncClient], Awaitable[Outcome]]) -> Outcome:
        """For a file's bytes, which go over plain HTTP."""

        async def attempt() -> Outcome:
            async with self._profile.async_client() as client:
                return await work(client)

        return await self._with_current_token(attempt)

    def act_as(self, name: str) -> None:
        if name != self._profile.name:
            self._use(read_profile(name))

    async def aclose(self) -> None:
        self._addresses.close()
        await self._addresses.aclose()

    async def _with_current_token(self, attempt: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """A token that was rotated meanwhile is taken from the profile, and so are new addresses for the next try."""
        tried = self._profile
        try:
            return await attempt()
        except NotReached:
            if (saved := profile_now(self._profile)) != self._profile:
                self._use(saved)
            raise
        except WaypostError as refusal:
            self._use(await asyncio.to_thread(profile_after, refusal, tried))
            return await attempt()

    def _use(self, profile: Profile) -> None:
        urls = [profile.url, *profile.fallback_urls]
        self._addresses = Addresses(urls, profile.token.strip(), profile.tls, profile.headers)
        profile.note_use()
        self._profile = profile

    async def _post(self, message: Json, timeout: Timeout) -> Json:
        params = part(message, "params")
        routing = {
            "mcp-protocol-version": part(params, "_meta").get(VERSION_KEY, self._version),
            "mcp-method": message["method"],
            "mcp-name": params.get("name"),
        }
        headers = {name: str(value) for name, value in routing.items() if value and _HEADER_VALUE.fullmatch(str(value))}
        headers |= {"accept": "application/json, text/event-stream", "content-type": "application/json"}
        # A lone surrogate goes on as its escape, for the server to refuse.
        content = json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace")

        def post(http: httpx.Client | httpx.AsyncClient) -> Any:
            return http.request("POST", self._path, content=content, headers=headers, timeout=timeout)

        async def attempt(http: httpx.AsyncClient) -> Json:
            return _answer(await post(http))

        if message["method"] in _OPENING_METHODS:
            return await _in_a_thread(lambda: self._addresses.exchange(lambda http: _answer(post(http)), light=True))
        return await self._addresses.exchange_async(attempt)


async def _in_a_thread(work: Callable[[], Outcome]) -> Outcome:
    """Python would wait for a thread of `asyncio.to_thread` on its way out, and so for a server that is silent."""
    outcome: Future[Outcome] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as fault:
            outcome.set_exception(fault)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _answer(response: httpx.Response | Response) -> Json:
    try:
        body = json.loads(response.content)
        if "jsonrpc" in body:
            return dict(body)
        refusal = WaypostError.from_wire(body["error"])
    except (ValueError, KeyError, TypeError):
        raise foreign_answer(response) from None
    raise refusal


def part(message: Json, *names: str) -> Json:
    """The object under these names, one inside the other; an empty one if there is none."""
    for name in names:
        message = inner if isinstance(inner := message.get(name), dict) else {}
    return message
