from concurrent.futures import ThreadPoolExecutor

from tests.support.cast import MAIL_SCOPES, every
from tests.support.wire import refused


def types_seen(agent):
    return [item.item_type for item in every(agent.feed)]


def test_a_message_item_holds_ids_and_a_subject_frozen_when_written(owner, alice, bob):
    sent = alice.send("bob", kind="question")
    [item] = bob.feed().items
    assert item == {
        "item_id": item.item_id,
        "space_id": owner.space_id,
        "visible_seq": "1",
        "item_type": "message",
        "resource_id": sent.message_id,
        "resource_version": 1,
        "producer_id": alice.actor_id,
        "recipient_ids": [bob.actor_id],
        "thread_id": sent.thread_id,
        "committed_at": sent.committed_at,
        "data": {"message_id": sent.message_id, "subject": "Plan", "kind": "question"},
    }
    bob.open(sent)
    assert bob.feed().items == [item]


def test_each_receipt_is_an_item_for_the_sender_frozen_at_its_stage(alice, bob):
    sent = alice.send("bob")
    bob.ack(sent, "received")
    bob.ack(sent, "processed")
    first, second = alice.feed().items
    assert [(item.visible_seq, item.resource_version, item.data.stage) for item in (first, second)] == [
        ("2", 1, "received"),
        ("3", 2, "processed"),
    ]
    assert first.data == {
        "receipt_id": second.resource_id,
        "subject_item_id": bob.feed().items[0].item_id,
        "subject_resource_id": sent.message_id,
        "consumer_id": bob.consumer_id,
        "actor_id": bob.actor_id,
        "stage": "received",
        "updated_at": first.committed_at,
    }


def test_each_type_of_item_is_seen_by_those_it_is_for(owner, alice, bob):
    bob.open(alice.send("bob"))
    alice.publish(0, {"a.md": "A"})
    reader = owner.token_for(bob, [*MAIL_SCOPES, "memory.read"], memory_read_collection_ids=[alice.collection_id])
    assert types_seen(alice) == ["receipt", "memory_revision"]
    assert types_seen(bob) == ["message"]
    assert types_seen(reader) == ["message", "memory_revision"]
    assert types_seen(owner.observer()) == ["message", "receipt"]
    assert types_seen(owner.add("carol", memory=True)) == []
    revision = {"collection_id": alice.collection_id, "revision": 1, "parent_revision": 0, "manifest_blob_id": None}
    assert reader.feed().items[1].data == revision


def test_a_space_log_needs_the_scope_to_observe(owner, alice):
    with refused("FORBIDDEN", "space.observe"):
        owner.consumer_for(alice, view="space_log").feed()


def test_the_next_cursor_is_never_null_and_finds_later_items(alice, bob):
    empty = bob.feed()
    assert (empty.items, empty.has_more) == ([], False)
    alice.send("bob")
    page = bob.feed(cursor=empty.next_cursor)
    assert (len(page.items), bob.feed(cursor=page.next_cursor).items) == (1, [])
    assert bob.feed(cursor=empty.next_cursor) == page


def test_a_filter_only_narrows_and_only_the_feed(owner, alice, bob):
    from_alice, from_owner = alice.send("bob"), owner.in_person().send("bob")
    alice.send("owner")
    alice.open(bob.send("alice"))
    bob.publish(0, {"a.md": "A"})
    alice.publish(0, {"a.md": "A"})

    def seen(**narrowing):
        consumer = owner.consumer_for(bob, [*MAIL_SCOPES, "memory.read"], filter=narrowing)
        assert len(consumer.subjects()) == 2
        return [
            item.resource_id if item.item_type == "message" else item.item_type
            for item in every(consumer.feed, limit=1)
        ]

    assert seen(producer_ids=[alice.actor_id]) == [from_alice.message_id, "receipt"]
    assert seen(thread_ids=[from_owner.thread_id]) == [from_owner.message_id]
    assert seen(item_types=["receipt", "memory_revision"]) == ["receipt", "memory_revision"]
    assert seen(collection_ids=[alice.collection_id, bob.collection_id]) == ["memory_revision"]
    assert seen(producer_ids=[alice.actor_id], item_types=["message"]) == [from_alice.message_id]


def test_a_reader_that_follows_its_cursor_gets_every_item_once_in_order(owner, alice, bob):
    observer = owner.observer()

    def write():
        sent = [alice.over("http").send("bob") for _ in range(8)]
        bob.over("http").open(sent[0])
        return [each.message_id for each in sent]

    seen, cursors = {bob: [], observer: []}, {}
    with ThreadPoolExecutor(8) as pool:
        writers, caught_up = [pool.submit(write) for _ in range(8)], False
        while not caught_up:
            caught_up = all(writer.done() for writer in writers)
            for reader, items in seen.items():
                page = reader.feed(cursor=cursors.get(reader), limit=7)
                items += page.items
                cursors[reader], caught_up = page.next_cursor, caught_up and not page.has_more
    assert [item.visible_seq for item in seen[observer]] == [str(number) for number in range(1, 73)]
    assert seen[bob] == [item for item in seen[observer] if item.item_type == "message"]
    assert sorted(item.resource_id for item in seen[bob]) == sorted(each for w in writers for each in w.result())
