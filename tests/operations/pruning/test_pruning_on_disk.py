"""What pruning leaves on the disk: when it ends, when it is killed, and when other work goes on beside it."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.operations.pruning.runs import fetch_all_that_the_feed_names, prune, subjects
from tests.support.cast import ALL_SCOPES, Owner
from tests.support.data import Place
from tests.support.process import wait_until

DYING = [sys.executable, Path(__file__).with_name("dying_server.py")]


def fill(owner, rounds):
    """All of it is finished. Returns alice and bob."""
    alice, bob, chance = owner.add("alice", memory=True), owner.add("bob"), random.Random(0)
    for number in range(rounds):
        task = alice.task("bob", attachment_ids=[alice.upload(chance.randbytes(100_000)).blob_id])
        bob.open(task)
        alice.call("message.open", message_id=bob.complete(task, result="Done. " * 500).closed_by_message_id)
        alice.publish(number, {"a.md": chance.randbytes(20_000).hex()})
    return alice, bob


@pytest.mark.slow
def test_a_kill_after_any_step_leaves_a_sound_store_and_a_repeat_finishes(start_server):
    server = start_server(program=DYING)
    owner = Owner(server)
    alice, _ = fill(owner, 3)
    grants = {"memory_read_collection_ids": [alice.collection_id]}
    observer = owner.consumer_for(owner.add("observer"), ALL_SCOPES, view="space_log", **grants)
    kills = 0
    while True:
        try:
            owner.call("prune", older_than_seconds=0)
            break
        except httpx.TransportError:
            kills += 1
        server.process.wait(60)
        server.start()
        # On PostgreSQL it might have been another server's, so only its silence tells.
        if server.folder.database.exists():
            assert not owner.call("pruning.get").is_running
        fetch_all_that_the_feed_names(observer)
        Place.of(server).succeeds("check")

    assert kills >= 5
    assert (subjects(owner), len(owner.inspect("blobs"))) == ([], 1)


@pytest.mark.slow
def test_replies_that_race_it_keep_what_they_answer_or_are_refused(start_server):
    server = start_server()
    owner = Owner(server)
    alice, bob = owner.add("alice"), owner.add("bob")
    sent = [alice.send("bob") for _ in range(100)]
    bob.call("receipt.ack", items=[{"message_id": each.message_id, "stage": "read"} for each in sent])

    with ThreadPoolExecutor(4) as pool:
        pruning = pool.submit(owner.call, "prune", older_than_seconds=0)
        replies = [pool.submit(bob.reply, each) for each in reversed(sent)]

    assert {each.exception().code for each in replies if each.exception()} <= {"NOT_FOUND"}
    answered = [alice.get(each.result()).in_reply_to for each in replies if not each.exception()]
    assert pruning.result().messages + len(answered) == len(sent)
    for message_id in answered:
        alice.call("message.get", message_id=message_id)
    Place.of(server).succeeds("check")


def test_the_room_is_given_back(start_server):
    server = start_server()
    owner, place = Owner(server), Place.of(server)
    fill(owner, 10)
    if place.settings.get("database_url"):
        assert prune(owner).file_bytes > 1_000_000
        return

    def sizes():
        return [sum(file.stat().st_size for file in place.folder.glob(name)) for name in ("waypost.db", "blobs/*/*")]

    server.restart()
    database, files = sizes()
    prune(owner)
    assert (files, sizes()[1]) == (1_000_000, 0)
    assert sizes()[0] < database - 9 * 40_000


@pytest.mark.slow
def test_much_mail_leaves_no_word_on_the_disk_and_what_stays_is_found(start_server):
    server, chance = start_server(send_limit_per_hour=0), random.Random(0)
    owner, place = Owner(server), Place.of(server)
    alice, bob = owner.add("alice"), owner.add("bob")
    words = [chance.randbytes(12).hex() for _ in range(400)]
    sent = [alice.send("bob", subject=word, text=f"common {word}") for word in words]
    for start in range(0, 300, 100):
        items = [{"message_id": each.message_id, "stage": "read"} for each in sent[start : start + 100]]
        bob.call("receipt.ack", items=items)
    wait_until(lambda: place.sql("SELECT through % 1024 FROM search_marks WHERE shelf = 'mail'") == [(400,)])

    assert prune(owner).messages == 300

    assert sorted(bob.subjects(query="common", box="all")) == sorted(words[300:])
    place.succeeds("check")
    if not place.settings.get("database_url"):
        stored = b"".join(file.read_bytes() for file in place.folder.glob("waypost.db*"))
        # The index leaves out the start that a word shares with the one before it.
        assert [word for word in words if word[8:].encode() in stored] == words[300:]
