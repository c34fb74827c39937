"""Another program, such as the `sqlite3` shell, holds the write lock of a running server's database."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import apsw
import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.wire import http
from waypost.contract.errors import WaypostError
from waypost.core.runtime import server_values
from waypost.settings import Settings
from waypost.store import writer
from waypost.store.store import Store


def test_reads_go_on_and_each_write_gets_its_result_or_a_refusal(start_server):
    server = start_server()
    owner = Owner(server)
    alice, newcomer = owner.add("alice"), owner.add("newcomer")
    alice.send(subject="Before")
    with closing(Place.of(server).connect()) as holder, ThreadPoolExecutor(2) as threads:
        holder.execute("BEGIN IMMEDIATE")
        held_up, answered = threads.submit(alice.send, subject="Refused", request_id="once"), 0
        # A token's first call is recorded, which is a write too.
        assert newcomer.mail().items == []
        while not held_up.done():
            assert http.get(f"{server.url}/health").is_success
            assert alice.subjects(box="sent") == ["Before"]
            answered += 1
            time.sleep(0.1)
        assert answered > 3
        refusal = held_up.exception()
        assert (refusal.code, refusal.retryable) == ("STORAGE_UNAVAILABLE", True)
        assert "Another program" in refusal.message

        patient = threads.submit(alice.send, subject="Refused", request_id="once")
        time.sleep(0.2)
        assert not patient.done()
        holder.execute("ROLLBACK")
        assert patient.result().message_id
    assert sorted(alice.subjects(box="sent")) == ["Before", "Refused"]


def run_on_store(folder, story):
    async def run():
        store = Store(Settings(data=folder))
        try:
            with closing(apsw.Connection(str(store.folder.database))) as holder:
                await story(store, holder)
        finally:
            await store.close()

    asyncio.run(run())


def test_a_long_queue_is_refused_together_and_not_batch_by_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "LOCK_PATIENCE_SECONDS", 0.1)

    async def story(store, holder):
        holder.execute("BEGIN IMMEDIATE")
        writes = [asyncio.ensure_future(store.write(lambda _: None, None, quick=True)) for _ in range(1000)]
        await asyncio.sleep(0)
        # The writer can't run meanwhile, so at its next try every one of them has waited too long.
        time.sleep(0.11)
        await asyncio.wait(writes, return_when=asyncio.FIRST_COMPLETED)
        holder.execute("ROLLBACK")
        outcomes = await asyncio.gather(*writes, return_exceptions=True)
        assert {type(outcome) for outcome in outcomes} == {WaypostError}

    run_on_store(tmp_path, story)


@pytest.mark.parametrize("quick", [True, False])
def test_a_lock_that_shuts_out_readers_too_is_waited_for_off_the_loop(tmp_path, quick):
    async def story(store, holder):
        holder.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
        # Only a free loop can release it.
        asyncio.get_running_loop().call_later(0.1, holder.close)
        read = store.read(lambda tx: server_values.get(tx, "absent"), quick=quick)
        assert await asyncio.gather(read, store.write(lambda _: "written", None, quick=quick)) == [None, "written"]

    run_on_store(tmp_path, story)
