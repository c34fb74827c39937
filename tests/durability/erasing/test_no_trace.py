"""Erasing rewrites nothing, so each way in which SQLite keeps old bytes is tried here, on many markers at once."""

import asyncio
import random
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.data import with_inflated
from waypost.contract.operations import agent, owner
from waypost.core.privacy import scrubbing
from waypost.core.search import catching_up
from waypost.data_folder import DataFolder
from waypost.maintenance.check import check
from waypost.service import Service
from waypost.settings import Settings, load_settings
from waypost.store.encryption import keys
from waypost.store.sqlite import checkpoints, spare_room
from waypost.store.sqlite.engine import SqliteEngine


def halves_in(stored):
    """The search index keeps the start of a word in one place, and its end in another."""
    found = re.findall(rb"(?<=([0-9a-f]{12}))z|z(?=([0-9a-f]{12}))", stored)
    return {half.decode() for halves in found for half in halves if half}


class Traffic:
    """Mail, files, notes and wakes in two Spaces, with a new marker in every field."""

    def __init__(self, service, seed):
        self.service, self.chance = service, random.Random(seed)
        # By id: its Space, and the halves of its markers.
        self.planted = {}

    async def call(self, caller, operation, **fields):
        return await self.service.call(caller, operation, operation.parse(fields))

    async def set_up(self):
        self.admin = await self.service.sign_ins.by_secret(self.service.store.folder.admin_secret())
        self.casts = {}
        for name in ("First", "Second"):
            space_id = (await self.call(self.admin, owner.CREATE_SPACE, display_name=name)).space_id
            fields = {"space_id": space_id, "preset": "teammate", "memory": True}
            made = [await self.call(self.admin, owner.CREATE_AGENT, display_name=each, **fields) for each in "ab"]
            self.casts[space_id] = [*[await self.service.authenticate(each.token) for each in made], made[0]]

    async def plant(self):
        space_id = self.chance.choice(list(self.casts))
        (a, b, made), halves = self.casts[space_id], []

        def marker():
            halves.extend(self.chance.randbytes(6).hex() for _ in range(2))
            return f"{halves[-2]}zz{halves[-1]}"

        def text():
            # From a few bytes to several pages, which don't compress.
            filler = self.chance.randbytes(self.chance.choice((0, 40, 300, 1500, 5000))).hex("-", 400)
            return f"{marker()} {filler} {marker()}"

        if self.chance.random() < 0.3:
            item = {"path": f"{marker()}.md", "text": text(), "metadata": {marker(): marker()}}
            revision = (await self.call(a, agent.READ_MEMORY, collection_id=made.collection_id, limit=1)).revision
            place = {"collection_id": made.collection_id}
            await self.call(a, agent.PUBLISH_MEMORY, **place, expected_revision=revision, items=[item])
            planted_id = (await self.call(a, agent.READ_MEMORY, **place, path=item["path"])).items[0].blob_id
        else:
            sent = await self.call(
                a,
                agent.SEND,
                recipient_ids=["b"],
                kind="task",
                subject=marker(),
                body={"text": text(), "options": [marker()]},
                metadata={marker(): marker()},
                source={"native_thread_id": marker()},
                attachments=[{"filename": marker(), "content_type": f"text/{marker()}", "text": text()}],
            )
            planted_id = sent.message_id
            wake = await self.call(b, agent.START_WAKE, adapter=marker(), message_ids=[planted_id])
            await self.call(b, agent.PROGRESS, obligation_id=planted_id, note=marker())
            # These make rows grow, and repeat the subject in a reply and in stored answers.
            await self.call(b, agent.FINISH_WAKE, wake_id=wake.wake_id, outcome="failed", detail=marker())
            await self.call(b, agent.COMPLETE, obligation_id=planted_id, outcome="failed", note="No.")
        # Words that stay, and sort just before the markers. So a page's key in the index must hold a marker's start.
        neighbours = " ".join(f"{half}g" for half in halves[::2])
        await self.call(a, agent.SEND, recipient_ids=["b"], subject="Stays", body={"text": neighbours})
        self.planted[planted_id] = space_id, halves

    async def erase(self, ids):
        gone = set()
        for space_id in self.casts:
            if own := [each for each in ids if self.planted[each][0] == space_id]:
                await catching_up.catch_up(self.service.store, space_id)
                fields = {"space_id": space_id, "ids": own, "with_paths": True, "reason": "Test"}
                await self.call(self.admin, owner.ERASE, **fields)
        for each in ids:
            gone.update(self.planted.pop(each)[1])
        return gone


@pytest.mark.parametrize(
    ("seed", "rounds", "each"), [(1, 3, 25), pytest.param(2, 6, 100, marks=pytest.mark.slow)], ids=("few", "thousands")
)
def test_no_half_of_an_erased_marker_is_left_in_any_file(tmp_path, monkeypatch, seed, rounds, each):
    monkeypatch.setattr(checkpoints, "_FRAMES_BETWEEN", 500)
    settings = load_settings(data=tmp_path, send_limit_per_hour=0, write_limit_mb_per_hour=0, min_free_mb=0)

    def on_disk():
        # Another process reads the database, since closing it here would release this one's locks.
        stored = subprocess.run(["cat", *filter(Path.is_file, tmp_path.rglob("*"))], capture_output=True).stdout
        return halves_in(with_inflated(stored))

    async def story():
        service = Service(settings)
        async with service.running():
            traffic, gone = Traffic(service, seed), set()
            await traffic.set_up()
            for _ in range(rounds):
                for _ in range(each):
                    await traffic.plant()
                gone |= await traffic.erase(traffic.chance.sample(list(traffic.planted), each * 2 // 3))
                assert await scrubbing.finish(service.store)
                assert not (found := on_disk()) & gone
            kept = {half for _, halves in traffic.planted.values() for half in halves}
            assert len(found & kept) > len(kept) * 0.9

    asyncio.run(story())
    assert check(settings).faults == []


@pytest.mark.parametrize("is_encrypted", [False, True])
@pytest.mark.parametrize("clears", [True, False])
def test_rows_that_moved_between_pages_leave_copies_unless_those_are_cleared(
    tmp_path, monkeypatch, is_encrypted, clears
):
    if not clears:
        monkeypatch.setattr(spare_room, "clear", lambda *_: None)
    monkeypatch.setattr(checkpoints, "_FRAMES_BETWEEN", 100)
    if is_encrypted:
        keys.add_key(tmp_path / "key")
    key = keys.current(Settings(data=tmp_path, key_file=tmp_path / "key")) if is_encrypted else None
    chance = random.Random(3)
    words = [f"z{chance.randbytes(6).hex()}" + "." * chance.randrange(200) for _ in range(3000)]
    with closing(SqliteEngine(DataFolder(tmp_path), key=key)) as engine, closing(engine.connect()) as connection:
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL; VACUUM; CREATE TABLE t(word TEXT UNIQUE)")
        for statement, some in (("INSERT INTO t VALUES (?)", words), ("DELETE FROM t WHERE word = ?", words[::2])):
            for start in range(0, len(some), 100):
                with connection:
                    connection.executemany(statement, zip(some[start : start + 100]))
        assert engine.checkpoints.empty_log()

        assert connection.pragma("integrity_check") == "ok"
        assert sorted(word for (word,) in connection.execute("SELECT word FROM t")) == sorted(words[1::2])
        size = connection.pragma("page_size")
        pages = [
            connection.read("main", 0, number * size, size)[1] for number in range(connection.pragma("page_count"))
        ]
    found = halves_in(b"".join(pages))
    assert found >= {word[1:13] for word in words[1::2]}
    assert bool(found & {word[1:13] for word in words[::2]}) != clears
