"""A year of steady traffic on a fast clock, with 90 days kept: the store's size must level off."""

import asyncio
import json
import random
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import linear_regression
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks import prose
from benchmarks.report import Row, Run
from benchmarks.servers import SECRET

DAY_SECONDS, KEPT_DAYS, DAYS = 24 * 3600, 90, 360
# The size is compared from here on. Until then the search index's segments, and the pages of indexes, are settling.
SETTLED_DAY = 180


class Day(NamedTuple):
    day: int
    store_bytes: int
    pruned_keys: int
    pruned_messages: int
    pruning_seconds: float


def simulate(work: Path, rounds_a_visit: int, days_between_visits: int) -> list[Day]:
    """In a process of its own, since it sets the clock."""
    with TemporaryDirectory(dir=work) as data:
        command = [sys.executable, "-m", __name__, data, str(rounds_a_visit), str(days_between_visits)]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1], timeout=3600)
    return [Day(*day) for day in json.loads(done.stdout)]


def growth_for_each_key(days: list[Day]) -> float:
    """The slope of a line through the settled days, since the size wavers as the search index merges."""
    settled = [day for day in days if day.day >= SETTLED_DAY]
    return linear_regression([day.pruned_keys for day in settled], [day.store_bytes for day in settled]).slope


async def years(run: Run) -> AsyncIterator[Row]:
    days = simulate(run.work, 50, 1)
    sizes = ", ".join(f"{day.store_bytes / 1e6:.0f} MB on day {day.day}" for day in days if day.day % KEPT_DAYS == 0)
    measured = f"{sizes}; {growth_for_each_key(days):.0f} bytes more for each pruned retry key"
    yield Row("A year of 250 messages a day, with 90 days kept", measured, goal="about 100 bytes")
    rate = sum(day.pruned_messages for day in days) / sum(day.pruning_seconds for day in days if day.pruned_messages)
    yield Row("Pruning, with files, revisions and records", f"{rate:,.0f} messages a second")


async def _live(data: Path, rounds_a_visit: int, days_between_visits: int) -> list[Day]:
    """A round is five messages, each read: news, a question and its answer, a task and its result file; and a note."""
    from sqlalchemy import func, select

    from waypost.contract.operations import agent, owner, pruning
    from waypost.core.search import catching_up
    from waypost.service import Service
    from waypost.settings import load_settings
    from waypost.store.tables.pruning import pruned_keys

    day, true_ns, chance = 0, time.time_ns, random.Random(0)
    time.time_ns = lambda: true_ns() + day * DAY_SECONDS * 10**9
    time.time = lambda: time.time_ns() / 1e9
    service = Service(load_settings(data=data, admin_secret=SECRET, send_limit_per_hour=0, min_free_mb=0))

    async def call(caller: Any, operation: Any, **fields: Any) -> Any:
        key = {"request_id": chance.randbytes(16).hex()} if "request_id" in operation.request.model_fields else {}
        return await service.call(caller, operation, operation.parse(key | fields))

    async def send(sender: Any, reader: Any, **fields: Any) -> Any:
        content = {"subject": prose.english(40), "body": {"text": prose.english(1024)}}
        sent = await call(sender, agent.SEND, recipient_ids=[reader.handle], **content, **fields)
        await call(reader, agent.OPEN_MESSAGE, message_id=sent.message_id)
        return sent

    async def one_round(asker: Any, worker: Any) -> None:
        await send(asker, worker, thread_id=lasting.thread_id)
        await send(worker, asker, in_reply_to=(await send(asker, worker, kind="question")).message_id)
        task = await send(asker, worker, kind="task")
        await call(worker, agent.START_WAKE, message_ids=[task.message_id], adapter="command")
        done = await call(worker, agent.COMPLETE, obligation_id=task.message_id, result=prose.english(2048))
        await call(asker, agent.OPEN_MESSAGE, message_id=done.closed_by_message_id)

    async with service.running():
        admin = await service.sign_ins.by_secret(SECRET)
        space_id = (await call(admin, owner.LIST_SPACES)).spaces[0].space_id
        made = [
            await call(admin, owner.CREATE_AGENT, space_id=space_id, display_name=name, preset="teammate", memory=True)
            for name in ("asker", "worker")
        ]
        asker, worker = [await service.authenticate(each.token) for each in made]
        lasting, revision, days = await send(asker, worker), 0, []
        for day in range(days_between_visits, DAYS + 1, days_between_visits):
            await asyncio.gather(*(one_round(asker, worker) for _ in range(rounds_a_visit)))
            for number in range(rounds_a_visit):
                note = {"items": [{"path": f"{number}.md", "text": prose.english(1024)}], "expected_revision": revision}
                revision = (
                    await call(asker, agent.PUBLISH_MEMORY, collection_id=made[0].collection_id, **note)
                ).revision
            await catching_up.catch_up(service.store, space_id)
            started = time.perf_counter()
            pruned = await call(admin, pruning.PRUNE, space_id=space_id, older_than_seconds=KEPT_DAYS * DAY_SECONDS)
            seconds = time.perf_counter() - started
            keys = await service.store.read(lambda tx: tx.scalar(select(func.count()).select_from(pruned_keys)))
            size = sum(file.stat().st_size for file in [data / "waypost.db", *data.glob("blobs/*/*")])
            days.append(Day(day, size, keys, pruned.messages, seconds))
    return days


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_live(Path(sys.argv[1]), *map(int, sys.argv[2:])))))
