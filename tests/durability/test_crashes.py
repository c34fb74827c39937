"""What was answered `committed` survives kill -9, and what was not is wholly there or wholly absent."""

import itertools
import os
import random
import re
import shutil
import signal
import time

import httpx
import pytest

from tests.durability.load import Load
from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.engines import require
from tests.support.process import WAYPOST, wait_until

KILLS = int(os.environ.get("KILLS", "3"))
FILES = [{"filename": "one.txt", "text": large("One")}, {"filename": "two.txt", "text": large("Two")}]


@pytest.mark.timeout(120 + 60 * KILLS)
def test_kill_9_under_mixed_load_loses_nothing_and_doubles_nothing(start_server):
    """For a longer run: KILLS=50 pytest tests/durability -k mixed_load -s"""
    server, chance = start_server(send_limit_per_hour=0), random.Random(KILLS)
    with Load(server) as load:
        for _ in range(KILLS):
            load.advance()
            time.sleep(chance.uniform(0, 0.5))
            server.kill()
            server.start()
        load.advance()
    load.assert_nothing_lost_or_doubled()
    assert list(server.folder.spool.iterdir()) == []
    print(f"{KILLS} kills, {len(load.notes)} revisions, {len(load.read)} read.", Place.of(server).succeeds("check"))


def start_again(server):
    assert server.process.wait(60) == -signal.SIGKILL
    server.start(CRASH_AT="")


@pytest.mark.parametrize("step", ["reserved", "reserved, with a file stored", "prepared", "committed"])
def test_a_crash_leaves_a_submission_that_the_owner_sees_and_a_retry_finishes(start_server, crashing, step):
    server = start_server(program=crashing, CRASH_AT=step)
    owner = Owner(server)
    alice, bob = owner.add("alice"), owner.add("bob")
    with pytest.raises(httpx.TransportError):
        alice.send("bob", attachments=FILES, request_id="once")
    start_again(server)

    [left] = owner.inspect("submissions")
    assert left.submission_state == step.partition(",")[0]
    assert len(bob.mail().items) == (step == "committed")
    assert len(owner.inspect("blobs")) == (2 if step == "committed" else 0)

    sent = alice.send("bob", attachments=FILES, request_id="once")
    [finished] = owner.inspect("submissions")
    assert (finished.submission_state, finished.submission_id, sent.message_id) == (
        "committed",
        left.submission_id,
        left.resource_id,
    )
    [message] = bob.mail().items
    blob_ids = bob.get(message).attachment_ids
    assert list(map(bob.download, blob_ids)) == [large(b"One"), large(b"Two")]
    assert sorted(path.name for path in server.folder.blobs.glob("*/*")) == blob_ids


@pytest.mark.both_engines
def test_a_memory_publication_that_crashed_once_prepared_is_finished_by_its_retry(start_server, crashing):
    server = start_server(program=crashing, CRASH_AT="prepared")
    owner = Owner(server)
    alice = owner.add("alice", memory=True)
    with pytest.raises(httpx.TransportError):
        alice.publish(0, {"plan.md": large("First")}, request_id="once")
    start_again(server)
    [left] = owner.inspect("submissions")
    assert (left.submission_state, alice.memory().revision) == ("prepared", 0)

    assert alice.publish(0, {"plan.md": large("First")}, request_id="once").revision == 1
    assert [(row.submission_id, row.submission_state) for row in owner.inspect("submissions")] == [
        (left.submission_id, "committed")
    ]
    assert alice.notes() == {"plan.md": large("First")}


@pytest.mark.parametrize("step", ["before the notice commits", "after the notice commits"])
def test_a_deadline_gives_exactly_one_notice_across_a_crash(start_server, crashing, step):
    server = start_server(program=crashing, CRASH_AT=step)
    owner = Owner(server)
    alice = owner.add("alice")
    owner.add("bob")
    first = alice.send("bob", due_in_seconds=3)
    start_again(server)

    # Deadlines are served in order, so once a later one has its notice, the first can get no other.
    later = alice.send("bob", due_in_seconds=1)
    assert alice.mail(thread_id=later.thread_id, after_message_id=later.message_id, wait_seconds=50).items
    assert [item.thread_id for item in alice.mail().items] == [first.thread_id, later.thread_id]


def test_an_erasure_that_a_crash_cut_short_is_finished_at_the_next_start(start_server, crashing):
    server = start_server(program=crashing, CRASH_AT="before an erasure's files go")
    owner, place, secret = Owner(server), Place.of(server), "correcthorsebattery"
    sent = owner.add("alice").send(text=secret, attachments=[{"filename": "key.txt", "text": large(secret)}])
    with pytest.raises(httpx.TransportError):
        owner.call("erase", message_id=sent.message_id, reason="A leak")
    assert len(place.files_with(secret)) >= 2

    start_again(server)
    wait_until(lambda: not place.sql("SELECT 1 FROM facts WHERE name LIKE 'erasure%'"))
    assert place.files_with(secret) == []


def test_a_write_is_answered_only_after_its_file_and_its_rows_are_synced(start_server, wrapped, tmp_path):
    require(shutil.which("strace"), "strace is not installed")
    trace = tmp_path / "trace"
    calls = "trace=fsync,fdatasync,pwrite64,write,writev,sendto,sendmsg,link,linkat"
    strace = ["strace", "-D", "-f", "--seccomp-bpf", "-y", "-s", "5000", "-e", calls, "-o", trace]
    alice = Owner(start_server(program=wrapped(*strace, WAYPOST))).add("alice")
    sent = alice.send(text="durable-words", attachments=FILES[:1])
    wait_until(lambda: "honest_note" in trace.read_text().rpartition("HTTP/1.1 200")[2])

    steps = {
        "file synced": r"f(data)?sync\(\d+<[^>]*/spool/",
        "file named": r"link(at)?\(.*/blobs/",
        "folder synced": r"f(data)?sync\(\d+<[^>]*/blobs/\w\w>",
        "rows written": r"pwrite64\(\d+<[^>]*-wal>.*durable-words",
        "rows synced": r"f(data)?sync\(\d+<[^>]*-wal>",
        "answered": rf"\(\d+<(socket|TCP).*{sent.message_id}",
    }
    seen = [step for call in finished_calls(trace) for step, pattern in steps.items() if re.search(pattern, call)]
    seen = seen[seen.index("file synced") : seen.index("answered") + 1]
    # The database is also synced for `prepared`, and for whatever a job writes meanwhile.
    written_at = seen.index("rows written")
    early = [step for step in seen[:written_at] if step != "rows synced"]
    assert [step for step, _ in itertools.groupby(early + seen[written_at:])] == list(steps)
    assert seen.count("rows written") == 1


def finished_calls(trace):
    """In the order in which they returned. strace splits a call that another thread's comes into."""
    begun = {}
    for line in trace.read_text().splitlines():
        thread, _, call = line.partition(" ")
        if call.endswith("<unfinished ...>"):
            begun[thread] = call
        else:
            yield begun.pop(thread, "") + call
