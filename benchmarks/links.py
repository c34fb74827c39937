"""Mail across a link between two servers on loopback, against the same mail within one."""

import asyncio
import time
from collections.abc import AsyncIterator
from statistics import median

from benchmarks import load, servers
from benchmarks.report import Row, Run
from benchmarks.wire import Connection

_SAMPLES = 201
_BURST = 2000
_SENDERS = 8


async def links(run: Run) -> AsyncIterator[Row]:
    with servers.waypost(run.work) as office, servers.waypost(run.work) as laptop:
        agents = {"office": await office.add_agents(2), "laptop": await laptop.add_agents(2)}
        share = [agent["handle"] for agent in agents["office"]]
        invitation = await _as_admin(office, "link-invitations", {"name": "laptop", "share": share})
        await _as_admin(laptop, "links", {"code": invitation["code"], "name": "office", "share": share})
        sites = {"office": office, "laptop": laptop}
        waiters = {name: _Waiter(site.connect(agents[name][1]["token"])) for name, site in sites.items()}
        for here, there, way in (("laptop", "office", "from"), ("office", "laptop", "to")):
            sending = sites[here].connect(agents[here][0]["token"])
            local, far = [], []
            for _ in range(_SAMPLES):
                local.append(await waiters[here].woken_ms(sending, share[1]))
                far.append(await waiters[there].woken_ms(sending, f"{share[1]}@{there}"))
            measured = f"{median(far) / median(local):.2f}x ({median(far):.2f} against {median(local):.2f} ms)"
            yield Row(
                f"From a send's start to a far wait's answer, {way} the side that dials", measured, "5x a local one"
            )

        async def send_some() -> None:
            sending = laptop.connect(agents["laptop"][0]["token"])
            for _ in range(_BURST // _SENDERS):
                await sending.checked("POST", "/v0/messages", load.message(f"{share[0]}@office"))

        reading, started = office.connect(agents["office"][0]["token"]), time.perf_counter()
        await asyncio.gather(*(send_some() for _ in range(_SENDERS)))
        while (await reading.data("POST", "/v0/mail", {"limit": 1}))["unread_count"] < _BURST:
            await asyncio.sleep(0.01)
        rate = _BURST / (time.perf_counter() - started)
        yield Row(f"{_BURST:,} messages from {_SENDERS} senders, until the peer has all", f"{rate:,.0f} a second")


async def _as_admin(server: servers.Server, path: str, body: dict[str, object]) -> dict[str, str]:
    return await server.connect(servers.SECRET).data("POST", f"{await server.space_path()}/{path}", body)


class _Waiter:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last_id: str | None = None

    async def woken_ms(self, sending: Connection, address: str) -> float:
        asked = {"wait_seconds": 50, "after_message_id": self._last_id}
        wait = asyncio.create_task(self._connection.data("POST", "/v0/mail", asked))
        # Until the wait is parked, and the last message's receipt has crossed back.
        await asyncio.sleep(0.02)
        started = time.perf_counter()
        send = asyncio.create_task(sending.checked("POST", "/v0/messages", load.message(address)))
        [item] = (await wait)["items"]
        elapsed = time.perf_counter() - started
        self._last_id = item["message_id"]
        await send
        return elapsed * 1000
