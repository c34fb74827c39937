"""What pruning takes, what it keeps, and what still answers afterwards."""

import pytest

from tests.operations.pruning.runs import DAY, prune, subjects
from tests.support.cast import Owner, every
from tests.support.data import Place
from tests.support.process import wait_until
from tests.support.timing import clock_ahead
from tests.support.wire import refused

LARGE = b"x" * 100_000


def read(sender, reader, subject, **fields):
    sent = sender.send(reader.handle, subject=subject, **fields)
    reader.open(sent)
    return sent


def test_only_finished_mail_goes_and_only_from_this_space(owner, alice, bob, outsider):
    gone = read(alice, bob, "read", text="quokka")
    alice.send("bob", subject="unread")
    bob.ack(alice.send("bob", subject="collected"), "received")
    read(alice, bob, "owed", kind="question")
    submitted = read(alice, bob, "submitted", kind="task", needs_acceptance=True)
    bob.complete(submitted, result="Done.")
    elsewhere = read(outsider, outsider.owner.add("other"), "elsewhere")
    before = bob.mail()

    assert prune(owner, DAY).messages == 0
    done = prune(owner)

    assert (done.messages, done.message_bytes, done.kept_messages) == (1, len("readquokka"), 5)
    assert subjects(owner) == ["Re: submitted", "collected", "owed", "submitted", "unread"]
    assert bob.mail() == before
    assert alice.subjects(query="quokka", box="all") == []
    assert outsider.get(elsewhere).subject == "elsewhere"
    with refused("NOT_FOUND"):
        alice.get(gone)
    assert [entry.operation for entry in owner.inspect("audit")].count("prune") == 2


def test_what_stays_keeps_what_it_refers_to_but_a_conversation_is_not_kept_whole(owner, alice, bob, carol):
    first = read(alice, bob, "first")
    second = bob.reply(first, subject="second")
    alice.reply(second, subject="third")
    bob.send("carol", subject="forward", forward_id=read(alice, bob, "forwarded").message_id)
    needed = alice.task("bob", subject="needed")
    bob.complete(needed, result="The input.")
    alice.call("message.open", message_id=alice.delivery(needed).closed_by_message_id)
    waiting = alice.task("carol", subject="waiting", after=[needed.message_id])

    assert prune(owner).messages == 1
    assert "first" not in subjects(owner)
    assert [each.preview for each in carol.open(waiting).inputs] == ["The input."]


def test_a_thread_keeps_exactly_its_members(owner, alice, bob, carol):
    first = alice.send("bob", "carol", subject="first")
    for reader in (bob, carol):
        reader.open(first)
    later = bob.send("owner", subject="later", thread_id=first.thread_id)
    members = owner.call("message.inspect", message_id=later.message_id).member_ids

    assert prune(owner).messages == 1

    assert owner.call("message.inspect", message_id=later.message_id).member_ids == members
    assert carol.send("alice", thread_id=first.thread_id).thread_id == first.thread_id
    with refused("NOT_FOUND"):
        owner.add("dave").send("alice", thread_id=first.thread_id)


def test_a_person_is_done_with_what_she_signed_or_archived_and_with_a_notice_that_she_saw(owner, alice):
    sent = {subject: alice.send("owner", subject=subject) for subject in ("new", "seen", "signed", "archived")}
    owner.call("inbox.mark_seen", message_ids=[sent["seen"].message_id])
    owner.in_person().open(sent["signed"])
    owner.call("inbox.archive", thread_ids=[sent["archived"].thread_id], through=1000, archive_id="arc_1")
    me = owner.in_person()
    me.task("alice", subject="late", due_in_seconds=1)
    [notice] = wait_until(lambda: me.mail(**{"from": "waypost"}).items)

    assert prune(owner).messages == 2
    owner.call("inbox.mark_seen", message_ids=[notice.message_id])
    assert prune(owner).messages == 1

    assert subjects(owner) == ["late", "new", "seen"]
    assert me.mail().unread_count == 2


def test_a_cursor_passes_over_the_gap_and_no_place_is_given_twice(owner, alice, bob):
    read(alice, bob, "first")
    early = bob.feed().next_cursor
    read(alice, bob, "second")
    seen = alice.feed()

    assert prune(owner).messages == 2
    assert bob.feed().items == alice.feed().items == []
    new = read(alice, bob, "new")

    assert [item.item_id for item in bob.feed(cursor=early).items] == [new.message_id]
    [receipt] = alice.feed(cursor=seen.next_cursor).items
    assert int(receipt.visible_seq) == int(seen.items[-1].visible_seq) + 2


def test_nothing_goes_that_lies_past_a_checkpoint_nor_a_message_whose_receipt_does(owner, alice, bob):
    read(alice, bob, "before")
    signed_later = alice.send("bob", subject="signed later")
    bob.call("receipt.ack", items=[], checkpoint_cursor=bob.feed().next_cursor)
    assert prune(owner).messages == 1
    bob.open(signed_later)
    read(alice, bob, "past")

    held = prune(owner)

    assert (held.messages, held.held_by.reason, held.held_by.handle) == (0, "checkpoint", "bob")


def test_a_retry_of_a_pruned_write_does_nothing(owner, alice, bob):
    first = read(alice, bob, "first", request_id="first")
    reply = bob.reply(first, request_id="reply")
    alice.open(reply)
    keyless = read(alice, bob, "keyless", request_id=None)
    bob.publish(0, {"a.md": "one"}, request_id="note")

    assert prune(owner).messages == 3

    retries = {
        "first": (first, alice.send("bob", subject="first", request_id="first")),
        "reply": (reply, bob.reply(first, request_id="reply")),
        "keyless": (keyless, alice.send("bob", subject="keyless", request_id=None)),
    }
    for sent, retry in retries.values():
        assert all(sent[name] == retry[name] for name in ("message_id", "thread_id", "committed_at"))
    with refused("IDEMPOTENCY_CONFLICT"):
        alice.send("bob", subject="other", request_id="first")
    with refused("ANSWER_PRUNED", "carried out"):
        bob.publish(0, {"a.md": "one"}, request_id="note")
    status = alice.call("submission.status", operation="message.send", request_id="first")
    assert (status.submission_state, status.resource_id) == ("committed", first.message_id)
    assert subjects(owner) == []
    assert bob.send("alice", subject="first", request_id="first").message_id != first.message_id


def test_files_go_with_their_last_use_and_shared_bytes_count_once(owner, alice, bob):
    unused, shared, twin, granted = (alice.upload(content) for content in (b"unused", LARGE, LARGE, b"granted"))
    owner.token_for(bob, ["blob.reference"], blob_reference_ids=[granted.blob_id])
    read(alice, bob, "finished", attachment_ids=[shared.blob_id])
    unread = alice.send("bob", attachment_ids=[twin.blob_id])

    done = prune(owner)
    assert (done.files, done.file_bytes) == (2, len(b"unused"))
    assert bob.download(twin.blob_id) == LARGE
    with refused("NOT_FOUND"):
        alice.download(unused.blob_id)

    bob.open(unread)
    assert prune(owner).file_bytes == len(LARGE)
    assert [row.blob_id for row in owner.inspect("blobs")] == [granted.blob_id]


def test_files_only_keeps_the_messages_and_all_memory(owner, alice, bob):
    attachments = [{"filename": "log.txt", "text": "quokka"}]
    finished = read(alice, bob, "finished", text="wombat", attachments=attachments)
    unread = alice.send("bob", attachments=[{"filename": "new.txt", "text": "numbat"}])
    [blob_id] = bob.get(finished).attachment_ids
    for revision in range(2):
        alice.publish(revision, {"a.md": f"version {revision}"})

    done = prune(owner, files_only=True)

    assert (done.messages, done.revisions, done.records, done.files, done.file_bytes) == (0, 0, 0, 1, 6)
    assert (bob.get(finished).attachment_ids, bob.get(finished).erased_attachment_ids) == ([], [blob_id])
    assert [len(bob.subjects(query=word, box="all")) for word in ("quokka", "wombat", "numbat")] == [0, 1, 1]
    assert bob.download(bob.get(unread).attachment_ids[0]) == b"numbat"
    assert alice.notes(revision=1) == {"a.md": "version 0"}
    assert prune(owner).messages == 1


def test_old_revisions_go_and_the_newest_reads_as_before(owner, alice):
    alice.publish(0, {"kept.md": "quokka", "changed.md": "wombat", "deleted.md": "gone"})
    alice.publish(1, {"changed.md": "second"})
    alice.publish(2, {"changed.md": "third"}, delete_paths=["deleted.md"])
    before = every(alice.memory, include_text=True, include_tombstones=True)

    done = prune(owner)

    assert (done.revisions, done.files) == (2, 2)
    assert every(alice.memory, include_text=True, include_tombstones=True) == before
    assert [item.path for item in alice.memory(query="quokka").items] == ["kept.md"]
    assert [row.revision for row in owner.call("collection.revisions", collection_id=alice.collection_id).items] == [3]
    assert [item.resource_version for item in alice.feed().items] == [3]
    with refused("NOT_FOUND", "oldest is 3"):
        alice.memory(revision=2)
    with refused("NOT_FOUND", "pruned"):
        alice.call("memory.compare", collection_id=alice.collection_id, from_revision=1, to_revision=3)
    with refused("REVISION_CONFLICT"):
        alice.publish(1, {"new.md": "text"}, merge=True)
    assert alice.publish(3, {"deleted.md": "back"}).revision == 4


def test_erasure_still_reaches_a_forward_after_two_prunings_of_its_chain(owner, alice, bob):
    secret = alice.send("bob", text="hunter2")
    chain = [secret]
    for _ in range(4):
        chain.append(alice.send("bob", forward_id=chain[-1].message_id))
    for now_read in (chain[2:4], chain[1:2]):
        for message in now_read:
            bob.open(message)
        assert prune(owner).messages == 1

    owner.call("erase", message_id=secret.message_id, reason="A password")

    assert "hunter2" not in bob.get(chain[-1]).body.text


def test_erasure_still_reaches_a_forward_of_a_pruned_forward(owner, alice, bob, carol):
    secret = alice.send("bob", text="hunter2")
    middle = read(alice, carol, "middle", forward_id=secret.message_id)
    last = read(carol, alice, "last", forward_id=middle.message_id)
    alice.reply(last)
    assert prune(owner).messages == 1

    owner.call("erase", message_id=secret.message_id, reason="A password")

    assert "hunter2" not in alice.get(last).body.text


@pytest.mark.parametrize("fields", [{}, {"older_than_seconds": -1}, {"older_than_seconds": 10**12}])
def test_the_age_must_be_given_and_make_sense(owner, fields):
    with refused("INVALID_ARGUMENT", "older_than_seconds"):
        owner.call("prune", **fields)


def test_a_pruning_that_is_not_waited_for_can_be_followed(owner, alice, bob):
    read(alice, bob, "read")
    begun = owner.call("prune", older_than_seconds=0, wait=False)
    ended = wait_until(lambda: (state := owner.call("pruning.get")).last_run.finished_at and state)
    assert (ended.last_run.run_id, ended.last_run.messages, ended.is_running) == (begun.run_id, 1, False)


@pytest.mark.slow
def test_daily_pruning_is_off_until_asked_for_and_a_checkpoint_holds_for_thirty_days(start_server):
    server = start_server()
    daily, other = Owner(server), Owner(server)
    for owner in (daily, other):
        alice, bob = owner.add("alice"), owner.add("bob")
        bob.call("receipt.ack", items=[], checkpoint_cursor=bob.feed().next_cursor)
        read(alice, bob, "old")
    assert other.call("pruning.get").daily is None
    daily.call("pruning.set", daily={"older_than_seconds": 7 * DAY})

    def after(days):
        earlier = daily.call("pruning.get").last_run
        server.restart(**clock_ahead(days * DAY))
        return wait_until(lambda: (run := daily.call("pruning.get").last_run) != earlier and run.finished_at and run)

    assert after(29).held_by.reason == "checkpoint"
    assert after(31).messages == 1
    assert (subjects(daily), subjects(other)) == ([], ["old"])
    assert daily.call("pruning.set").next_run_at is None
    Place.of(server).succeeds("check")


def test_a_revision_stays_whose_receipt_or_successor_lies_past_a_checkpoint(owner, alice, bob):
    for revision in range(4):
        alice.publish(revision, {"a.md": f"version {revision}"})
    page = alice.feed()
    alice.call("receipt.ack", items=[], checkpoint_cursor=page.next_cursor)
    alice.call("receipt.ack", items=[{"item_id": page.items[1].item_id, "stage": "received"}])
    alice.publish(4, {"a.md": "version 4"})

    assert prune(owner).revisions == 1
    alice.call("receipt.ack", items=[], checkpoint_cursor=alice.feed(limit=4).next_cursor)
    assert prune(owner).revisions == 2


@pytest.mark.both_engines
def test_a_retired_agents_checkpoint_holds_nothing(owner, alice, bob, carol):
    read(alice, carol, "before")
    carol.call("receipt.ack", items=[], checkpoint_cursor=carol.feed().next_cursor)
    read(alice, bob, "past")
    assert prune(owner).held_by.handle == "carol"

    owner.call("actor.retire", actor_id=carol.actor_id)

    assert (prune(owner).held_by, subjects(owner)) == (None, [])
