"""OpenCode runs no hooks, so its bridge follows the prompts on OpenCode's own server."""

import asyncio
import hashlib
import json
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock, Timeout

from waypost.client.errors import LocalError, NotReached
from waypost.client.hosts.permissions.asking import Asking, Patience
from waypost.client.hosts.permissions.prompt import Prompt, prompt_for
from waypost.client.listener.adapters import OPENCODE_URL, last_choice, opencode_auth
from waypost.client.listener.store import Store
from waypost.client.profiles import Profile
from waypost.contract.errors import WaypostError

Json = dict[str, Any]

_RETRY_SECONDS = 2
_INPUT_TRIES, _INPUT_PAUSE_SECONDS = 20, 0.1
# After any of these, the list of prompts may have changed.
_EVENTS = ("permission.asked", "permission.replied", "session.idle", "session.deleted")
# OpenCode is away, or something else answers at its address.
_SERVER_FAULTS = (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError)


def _on_ending_signals(handler: Any) -> None:
    """OpenCode ends its bridge by the first, and a terminal that closes by the second."""
    signal.signal(signal.SIGTERM, handler)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, handler)


class PromptRelay:
    def __init__(self, agent: Profile, folder: Path, report: Callable[[str], None]) -> None:
        self._agent = agent
        self._folder = folder.resolve()
        self._report = report
        self._lock_path = agent.state_dir() / f"prompts-{hashlib.sha256(bytes(self._folder)).hexdigest()[:16]}.lock"
        # By OpenCode's id of the prompt.
        self._relays: dict[str, asyncio.Task[None]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        """In a thread of its own. The end withdraws what is open."""
        loop = asyncio.new_event_loop()
        work = loop.create_task(self._run())
        thread = threading.Thread(target=lambda: loop.run_until_complete(asyncio.wait([work])))
        thread.start()
        _on_ending_signals(lambda *_: sys.exit())
        try:
            yield
        finally:
            _on_ending_signals(signal.SIG_IGN)
            loop.call_soon_threadsafe(work.cancel)
            thread.join()

    async def _run(self) -> None:
        while True:
            # A second OpenCode in the folder has a bridge too, which would ask everything again.
            with suppress(Timeout, *_SERVER_FAULTS), FileLock(self._lock_path, timeout=0):
                async with httpx.AsyncClient(base_url=self._url(), auth=opencode_auth(), trust_env=False) as server:
                    try:
                        await self._follow(server)
                    finally:
                        await self._keep_only([])
            await asyncio.sleep(_RETRY_SECONDS)

    def _url(self) -> str:
        with Store(self._agent.state_dir()) as store:
            choice = last_choice(store)
        return (choice and choice.adapter == "opencode" and choice.target) or OPENCODE_URL

    async def _follow(self, server: httpx.AsyncClient) -> None:
        """It names its folder only to a server that works there already. Any other would open it as a project."""
        async with server.stream("GET", "/global/event", timeout=None) as events:
            events.raise_for_status()
            if self._is_own((await server.get("/path")).raise_for_status().json()):
                await self._catch_up(server)
            async for line in events.aiter_lines():
                if any(name in line for name in _EVENTS) and self._is_own(json.loads(line.removeprefix("data:"))):
                    await self._catch_up(server)

    def _is_own(self, place: Json) -> bool:
        return "directory" in place and Path(place["directory"]).resolve() == self._folder

    async def _catch_up(self, server: httpx.AsyncClient) -> None:
        pending = {each["id"]: each for each in await self._call(server, "GET", "/permission")}
        for prompt_id in pending.keys() - self._relays.keys():
            self._relays[prompt_id] = asyncio.create_task(self._relay(server, pending[prompt_id]))
        await self._keep_only(list(pending))

    async def _keep_only(self, prompt_ids: list[str]) -> None:
        ended = [self._relays.pop(each) for each in self._relays.keys() - prompt_ids]
        for relay in ended:
            relay.cancel()
        if ended:
            # Unlike `gather`, this doesn't cut their withdrawals short if it is cancelled itself.
            await asyncio.wait(ended)

    async def _relay(self, server: httpx.AsyncClient, asked: Json) -> None:
        try:
            if decision := await Asking(self._agent, await self._prompt(server, asked)).decision(Patience()):
                reply = {"reply": "once"} if decision.is_allowed else {"reply": "reject", "message": decision.refusal}
                await self._call(server, "POST", f"/permission/{asked['id']}/reply", reply)
        except (NotReached, LocalError, WaypostError, *_SERVER_FAULTS) as fault:
            self._report(f"A permission prompt was left to OpenCode's terminal. {fault}")

    async def _prompt(self, server: httpx.AsyncClient, asked: Json) -> Prompt:
        """The prompt holds only a summary. The tool's input is with its call, which may be stored a moment later."""
        permission, call = asked["permission"], asked.get("tool") or {}
        for _ in range(_INPUT_TRIES if call else 0):
            message = await self._call(server, "GET", f"/session/{asked['sessionID']}/message/{call['messageID']}")
            for part in message["parts"]:
                if part.get("callID") == call["callID"] and part["state"]["status"] != "pending":
                    tool = part["tool"] if part["tool"] == permission else f"{part['tool']} ({permission})"
                    return prompt_for(tool, str(self._folder), part["state"]["input"])
            await asyncio.sleep(_INPUT_PAUSE_SECONDS)
        summary = {"patterns": asked["patterns"], **asked["metadata"]}
        return prompt_for(permission, str(self._folder), summary, is_partial=bool(call))

    async def _call(self, server: httpx.AsyncClient, method: str, path: str, body: Json | None = None) -> Any:
        answer = await server.request(method, path, params={"directory": str(self._folder)}, json=body, timeout=30)
        return answer.raise_for_status().json()
