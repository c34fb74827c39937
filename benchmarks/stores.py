"""Stores of a given size, filled through the real operations and kept between runs."""

import asyncio
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import prose
from benchmarks.servers import SECRET

BUSY_AGENTS = 32
RARE_WORD = "quokka"
_RARE_MESSAGES = 60
_ROUND = 500


def of_size(work: Path, size: int) -> tuple[Path, dict[str, Any]]:
    """The data folder, and its cast: ids and tokens by handle."""
    data = work / f"store-{size}"
    cast_file = data / "cast.json"
    if not cast_file.exists():
        shutil.rmtree(data, ignore_errors=True)
        print(f"Filling a store with {size:,} messages, once", file=sys.stderr)
        subprocess.run([sys.executable, "-m", __name__, data, str(size)], check=True)
    return data, json.loads(cast_file.read_text())


async def _fill(data: Path, size: int) -> None:
    """An eighth goes to `agent-0`, an eighth to the owner, and 60 in all to `rare`. A third is then read."""
    from waypost.contract.operations import agent, owner
    from waypost.service import Service
    from waypost.settings import load_settings

    service = Service(load_settings(data=data, admin_secret=SECRET, send_limit_per_hour=0))
    chance = random.Random(size)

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
        sent = await call(
            callers[sender], agent.SEND, request_id=str(number), kind=kind, metadata={"run": number}, **fields
        )
        return recipient, sent

    async with service.running():
        admin = await service.sign_ins.by_secret(SECRET)
        space_id = (await call(admin, owner.LIST_SPACES)).spaces[0].space_id
        busy = [f"agent-{number}" for number in range(BUSY_AGENTS)]
        cast = {
            name: await call(
                admin, owner.CREATE_AGENT, space_id=space_id, display_name=name, preset="teammate", memory=True
            )
            for name in [*busy, "rare"]
        }
        callers = {name: await service.authenticate(created.token) for name, created in cast.items()}
        callers["owner"] = await service.as_owner(admin, space_id)
        for start in range(0, size, _ROUND):
            sent = await asyncio.gather(*map(send, range(start, start + _ROUND)))
            read: dict[str, list[dict[str, str]]] = {}
            for recipient, message in sent[::3]:
                read.setdefault(recipient, []).append({"message_id": message.message_id, "stage": "read"})
            read.pop("rare", None)
            await asyncio.gather(*(call(callers[name], agent.ACK, items=items) for name, items in read.items()))
    facts = {name: created.model_dump() for name, created in cast.items()}
    (data / "cast.json").write_text(json.dumps(facts | {"space_id": space_id, "message_id": sent[-6][1].message_id}))


if __name__ == "__main__":
    asyncio.run(_fill(Path(sys.argv[1]), int(sys.argv[2])))
