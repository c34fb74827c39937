"""Stores of a given size, filled through the real operations and kept between runs."""

import asyncio
import json
import random
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import databases, prose, servers
from benchmarks.servers import SECRET

BUSY_AGENTS = 32
RARE_WORD = "quokka"
_RARE_MESSAGES = 60
_ROUND = 500
# The cast of a store that is still being filled, and how many it has sent. An interrupted filling goes on from there.
_PROGRESS = "progress.json"


def of_size(work: Path, size: int, server_url: str | None = None) -> tuple[Path, dict[str, Any]]:
    """The data folder, and its cast: ids and tokens by handle. With a PostgreSQL's URL, the rows are kept there."""
    data = work / f"{'postgres-' if server_url else ''}store-{size}"
    cast_file = data / "cast.json"
    if not cast_file.exists():
        if not (data / _PROGRESS).exists():
            shutil.rmtree(data, ignore_errors=True)
            if server_url:
                databases.make_empty(server_url, _database_name(size))
        print(f"Filling a store with {size:,} messages, once", file=sys.stderr)
        command = [sys.executable, "-m", __name__, data, str(size)]
        subprocess.run(command, env=servers.environment(**settings(size, server_url)), check=True)
    return data, json.loads(cast_file.read_text())


def settings(size: int, server_url: str | None) -> dict[str, str]:
    """What a server needs, beside the data folder, to open the store of this size."""
    return {"WAYPOST_DATABASE_URL": databases.url_of(server_url, _database_name(size))} if server_url else {}


def _database_name(size: int) -> str:
    return f"waypost_benchmark_{size}"


async def _fill(data: Path, size: int) -> None:
    """An eighth goes to `agent-0`, an eighth to the owner, and 60 in all to `rare`. A third is then read."""
    from waypost.contract.operations import agent, owner
    from waypost.core.search import catching_up
    from waypost.service import Service
    from waypost.settings import load_settings

    service = Service(load_settings(data=data, admin_secret=SECRET, send_limit_per_hour=0))
    chance, attempt, progress = random.Random(size), secrets.token_hex(2), data / _PROGRESS
    busy = [f"agent-{number}" for number in range(BUSY_AGENTS)]
    names = [*busy, "rare"]

    async def call(caller: Any, operation: Any, **fields: Any) -> Any:
        return await service.call(caller, operation, operation.parse(fields))

    async def send(number: int) -> tuple[str, Any]:
        sender, other = chance.sample(busy, 2)
        sender = "agent-0" if number % 8 == 3 else sender
        recipient = {1: "agent-0", 2: "owner"}.get(number % 8, other)
        text = prose.chinese(1024) if number % 10 == 0 else prose.english(1024)
        if number % (size // _RARE_MESSAGES) == 0:
            recipient, text = "rare", f"{RARE_WORD} {text}"
        fields = {"recipient_ids": [recipient], "subject": prose.english(40), "body": {"text": text}}
        kind = "question" if number % 50 == 7 else "info"
        fields |= {"request_id": f"{attempt}-{number}", "kind": kind, "metadata": {"run": number}}
        return recipient, await call(callers[sender], agent.SEND, **fields)

    async def new_cast() -> dict[str, Any]:
        cast = {"space_id": (await call(admin, owner.LIST_SPACES)).spaces[0].space_id, "sent": 0}
        for name in names:
            fields = {"space_id": cast["space_id"], "display_name": name, "preset": "teammate", "memory": True}
            cast[name] = (await call(admin, owner.CREATE_AGENT, **fields)).model_dump()
        return cast

    async with service.running():
        admin = await service.sign_ins.by_secret(SECRET)
        cast = json.loads(progress.read_text()) if progress.exists() else await new_cast()
        callers = {name: await service.authenticate(cast[name]["token"]) for name in names}
        callers["owner"] = await service.as_owner(admin, cast["space_id"])
        for start in range(cast["sent"], size, _ROUND):
            sent = await asyncio.gather(*map(send, range(start, start + _ROUND)))
            read: dict[str, list[dict[str, str]]] = {}
            for recipient, message in sent[::3]:
                read.setdefault(recipient, []).append({"message_id": message.message_id, "stage": "read"})
            read.pop("rare", None)
            await asyncio.gather(*(call(callers[name], agent.ACK, items=items) for name, items in read.items()))
            cast |= {"sent": start + _ROUND, "message_id": sent[-6][1].message_id}
            progress.write_text(json.dumps(cast))
        # Or the index's last batches would be written while reads are being timed.
        await catching_up.catch_up(service.store, cast["space_id"])
    progress.rename(data / "cast.json")


if __name__ == "__main__":
    asyncio.run(_fill(Path(sys.argv[1]), int(sys.argv[2])))
