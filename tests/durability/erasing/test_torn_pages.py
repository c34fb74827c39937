"""With a key, clearing a page changes all its bytes in the file, and a reader must never be failed by that."""

import asyncio
import random

import apsw
import pytest

from waypost.maintenance.reading import snapshot_of
from waypost.settings import load_settings
from waypost.store.blobs import contents
from waypost.store.encryption import keys
from waypost.store.sqlite import checkpoints, spare_room
from waypost.store.store import Store


@pytest.fixture
def settings(tmp_path):
    keys.add_key(tmp_path / "key")
    return load_settings(data=tmp_path / "data", key_file=tmp_path / "key", min_free_mb=0)


def run(settings, story):
    async def with_store():
        store = Store(settings)
        try:
            await store.write(lambda tx: tx.connection.execute("CREATE TABLE t(word TEXT UNIQUE)").fetchall(), None)
            await story(store)
        finally:
            await store.close()

    asyncio.run(with_store())


async def add_words(store, chance, count=50):
    words = [(chance.randbytes(60).hex(),) for _ in range(count)]
    await store.write(lambda tx: tx.connection.executemany("INSERT INTO t VALUES (?)", words).fetchall(), None)


def count_words(tx):
    return tx.connection.execute("SELECT count(*) FROM t INDEXED BY sqlite_autoindex_t_1 WHERE word > ''").get


@pytest.mark.parametrize("is_for_a_file", [False, True])
def test_a_read_that_meets_a_half_written_page_is_tried_again(settings, monkeypatch, is_for_a_file):
    async def story(store):
        await add_words(store, random.Random(0))
        assert await store.empty_log()
        root = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name LIKE '%index_t_1'"
        offset = await store.read(lambda tx: tx.connection.execute(root).get) + 2048
        file = apsw.VFSFile("", str(store.folder.database), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READWRITE, 0])
        whole, tries = file.xRead(512, offset), []

        def read_while_it_is_written(tx):
            tries.append(tx)
            file.xWrite(bytes(512) if len(tries) == 1 else whole, offset)
            return count_words(tx)

        if is_for_a_file:
            monkeypatch.setattr(
                contents,
                "locate",
                lambda tx, blob_ids: [contents.Location(content=bytes(read_while_it_is_written(tx)))],
            )
            count = len(await store.with_files(lambda files: files.read("blb_any", 0, 1000)))
        else:
            count = await store.read(read_while_it_is_written)
        assert (count, len(tries)) == (50, 2)
        file.xClose()

    run(settings, story)


def test_no_page_is_cleared_while_a_backup_reads(settings, monkeypatch):
    async def story(store):
        await add_words(store, random.Random(0))
        cleared = []
        monkeypatch.setattr(spare_room, "clear", lambda *given: cleared.append(given))
        # Nothing is written after it begins, so without its pin it would hold no checkpoint up.
        with snapshot_of(settings):
            assert (await store.empty_log(), cleared) == (False, [])
        assert await store.empty_log()
        assert cleared

    run(settings, story)


@pytest.mark.slow
def test_readers_never_fail_while_pages_are_cleared_at_every_commit(settings, monkeypatch):
    monkeypatch.setattr(checkpoints, "_FRAMES_BETWEEN", 1)

    async def story(store):
        async def write():
            chance = random.Random(0)
            for _ in range(300):
                await add_words(store, chance, 10)

        async def read():
            while not writing.done():
                assert await store.read(count_words) % 10 == 0

        writing = asyncio.create_task(write())
        await asyncio.gather(writing, read(), read())
        assert await store.read(lambda tx: list(store.upkeep.damage(tx))) == []

    run(settings, story)
