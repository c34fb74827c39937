"""Calls to the mailbox's `/mcp`.

The server keeps no session, so each message is one HTTP request, and a restart between two of them goes unnoticed.
"""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import httpx

from waypost.client.addresses import Addresses
from waypost.client.connection import CONNECT_SECONDS
from waypost.client.errors import NotReached
from waypost.client.profiles import Profile, read_profile
from waypost.client.proxies import foreign_answer
from waypost.client.rotation import profile_after, profile_now
from waypost.contract import limits
from waypost.contract.errors import WaypostError

if TYPE_CHECKING:
    from waypost.client.asynchronous import AsyncClient

_TIMEOUT = httpx.Timeout(limits.MAX_WAIT_SECONDS + 5, connect=CONNECT_SECONDS)
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_HEADER_VALUE = re.compile(r"[!-~]{1,256}")

Json = dict[str, Any]
Outcome = TypeVar("Outcome")


class McpConnection:
    def __init__(self, profile: Profile, *, all_tools: bool = False) -> None:
        self._path = "/mcp?tools=all" if all_tools else "/mcp"
        self._version: str | None = None
        self._use(profile)

    async def request(self, message: Json, timeout: httpx.Timeout = _TIMEOUT) -> Json:
        """The JSON-RPC answer."""
        answer = await self._with_current_token(lambda: self._post(message, timeout))
        if message["method"] == "initialize":
            self._version = part(answer, "result").get("protocolVersion")
        return answer

    async def through_client(self, work: "Callable[[AsyncClient], Awaitable[Outcome]]") -> Outcome:
        """For a file's bytes, which go over plain HTTP."""

        async def attempt() -> Outcome:
            async with self._profile.async_client() as client:
                return await work(client)

        return await self._with_current_token(attempt)

    def act_as(self, name: str) -> None:
        if name != self._profile.name:
            self._use(read_profile(name))

    async def aclose(self) -> None:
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

    async def _post(self, message: Json, timeout: httpx.Timeout) -> Json:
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

        async def attempt(http: httpx.AsyncClient) -> Json:
            return _answer(await http.post(self._path, content=content, headers=headers, timeout=timeout))

        return await self._addresses.exchange_async(attempt)


def _answer(response: httpx.Response) -> Json:
    try:
        body = response.json()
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
