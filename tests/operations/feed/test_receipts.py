import pytest

from tests.support.cast import MAIL_SCOPES
from tests.support.timing import at_once
from tests.support.wire import refused


def checkpoint(agent, cursor):
    return agent.call("receipt.ack", items=[], checkpoint_cursor=cursor).checkpoint_cursor


def since_checkpoint(agent):
    return [item.data.subject for item in agent.feed(cursor="checkpoint").items]


@pytest.mark.parametrize(
    ("signatures", "state"),
    [
        ([], "DELIVERY_PENDING"),
        ([("received", None)], "DELIVERED_CONFIRMED"),
        ([("received", "fallback")], "DELIVERED_BY_FALLBACK"),
        ([("read", None)], "READ"),
        ([("read", "fallback")], "READ"),
        ([("processed", None)], "CONSUMED"),
        ([("processed", None), ("audited", None)], "AUDITED"),
    ],
)
def test_each_state_is_reached_by_its_own_signature(alice, bob, signatures, state):
    sent = alice.send("bob")
    for stage, path in signatures:
        bob.ack(sent, stage, path=path)
    delivery = alice.delivery(sent)
    assert delivery.state == state
    # A skipped stage gets no invented time.
    assert [(each.consumer_id, each.stage) for each in delivery.receipts] == [
        (bob.consumer_id, s) for s, _ in signatures
    ]


def test_nothing_but_the_recipients_signature_moves_a_state(owner, alice, bob):
    sent = alice.send("bob", "owner", kind="task", attachments=[{"filename": "a.txt", "text": "A"}])
    bob.describe(), bob.mail(), bob.mail(query="plan"), bob.obligations()
    bob.download(bob.get(sent).attachment_ids[0])
    checkpoint(bob, bob.feed().next_cursor)
    wake = bob.call("wake.start", adapter="command", message_ids=[sent.message_id])
    bob.call("wake.finish", wake_id=wake.wake_id, outcome="ran")
    owner.token_for(bob, ["message.send", "message.read"]).reply(sent)
    alice.open(sent), alice.ack(sent, "processed")
    owner.observer().ack(sent, "processed")
    owner.inspect("inbox"), owner.call("message.inspect", message_id=sent.message_id)
    owner.call("inbox.mark_seen", message_ids=[sent.message_id])
    deliveries = alice.obligations(message_id=sent.message_id).items
    assert [(each.state, each.status, each.receipts) for each in deliveries] == [("DELIVERY_PENDING", "open", [])] * 2
    assert [item.item_type for item in alice.feed().items] == ["message"]


def test_an_ack_answers_with_each_items_stage_and_version(alice, bob):
    alice.send("bob")
    [item] = bob.feed().items
    acked = bob.call("receipt.ack", items=[{"item_id": item.item_id, "stage": "received"}])
    assert acked == {
        "submission_state": "committed",
        "consumer_id": bob.consumer_id,
        "items": [{"item_id": item.item_id, "stage": "received", "version": 1}],
        "checkpoint_cursor": None,
    }


def test_a_late_or_repeated_stage_succeeds_and_changes_nothing(alice, bob):
    sent = alice.send("bob")
    signed = bob.ack(sent, "processed").items
    before = alice.delivery(sent), alice.feed()
    for stage in ("received", "read", "processed"):
        assert bob.ack(sent, stage, path="fallback").items == signed
    assert (alice.delivery(sent), alice.feed()) == before


def test_racing_signatures_end_at_the_furthest(alice, bob):
    sent = alice.send("bob")
    at_once(*(lambda stage=stage: bob.ack(sent, stage) for stage in ["processed", "read", "received"] * 3))
    stages = [item.data.stage for item in alice.feed().items]
    assert stages == [stage for stage in ("received", "read", "processed") if stage in stages]
    assert (stages[-1], bob.mail().unread_count) == ("processed", 0)


def test_audited_comes_only_after_processed(alice, bob):
    sent = alice.send("bob")
    bob.open(sent)
    with refused("INVALID_ARGUMENT", "processed"):
        bob.ack(sent, "audited")
    bob.call("receipt.ack", items=[{"message_id": sent.message_id, "stage": s} for s in ("processed", "audited")])
    assert alice.delivery(sent).state == "AUDITED"


def test_one_bad_item_fails_the_whole_batch(alice, bob):
    own, other, unseen = alice.send("bob"), alice.send("bob"), alice.send("owner")
    for bad, stage, code in ((unseen, "read", "NOT_FOUND"), (other, "audited", "INVALID_ARGUMENT")):
        items = [{"message_id": own.message_id, "stage": "read"}, {"message_id": bad.message_id, "stage": stage}]
        with refused(code):
            bob.call("receipt.ack", items=items, checkpoint_cursor=bob.feed().next_cursor)
    assert (len(bob.subjects()), len(since_checkpoint(bob)), alice.feed().items) == (2, 2, [])


def test_a_batch_holds_up_to_100_items_each_named_once(alice, bob):
    item = {"message_id": alice.send("bob").message_id, "stage": "read"}
    assert len(bob.call("receipt.ack", items=[item] * 100).items) == 100
    with refused("RESOURCE_LIMIT"):
        bob.call("receipt.ack", items=[item] * 101)
    for unclear in ({"stage": "read"}, item | {"item_id": item["message_id"]}):
        with refused("INVALID_ARGUMENT", "item_id"):
            bob.call("receipt.ack", items=[unclear])


def test_signing_a_receipt_adds_no_feed_item(owner, alice, bob):
    bob.open(alice.send("bob"))
    signature = [{"item_id": alice.feed().items[0].item_id, "stage": "processed"}]
    alice.call("receipt.ack", items=signature)
    assert len(owner.inspect("feed")) == 2
    with refused("NOT_FOUND"):
        bob.call("receipt.ack", items=signature)


def test_a_signed_memory_revision_is_reported_to_its_source(owner, alice, bob):
    alice.publish(0, {"a.md": "A"})
    signature = [{"item_id": alice.feed().items[0].item_id, "stage": "received"}]
    with refused("NOT_FOUND"):
        bob.call("receipt.ack", items=signature)
    reader = owner.token_for(bob, [*MAIL_SCOPES, "memory.read"], memory_read_collection_ids=[alice.collection_id])
    reader.call("receipt.ack", items=signature)
    assert alice.feed().items[1].data.actor_id == bob.actor_id


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [("fallback", "direct", "DELIVERED_BY_FALLBACK"), ("direct", "fallback", "DELIVERED_CONFIRMED")],
)
def test_the_first_received_fixes_the_path_and_it_stays_on_record(owner, alice, bob, first, second, state):
    sent = alice.send("bob")
    bob.ack(sent, "received", path=first)
    bob.ack(sent, "received", path=second)
    owner.consumer_for(bob).ack(sent, "received", path=second)
    assert alice.delivery(sent).state == state
    bob.open(sent)
    assert (alice.delivery(sent).state, alice.delivery(sent).receipts[0].path) == ("READ", first)


def test_consumers_are_independent_and_reading_destroys_nothing(owner, alice, bob):
    sent, laptop = alice.send("bob"), owner.consumer_for(bob)
    bob.ack(sent, "processed", checkpoint_cursor=bob.feed().next_cursor)
    assert (since_checkpoint(bob), since_checkpoint(laptop)) == ([], ["Plan"])
    assert laptop.ack(sent, "received").items[0].stage == "received"
    assert alice.delivery(sent).state == "CONSUMED"
    assert len(bob.feed().items) == len(bob.subjects(box="inbox")) == 1


def test_a_checkpoint_only_advances(alice, bob):
    for subject in "123":
        alice.send("bob", subject=subject)
    after_one, after_two = (bob.feed(limit=limit).next_cursor for limit in (1, 2))
    assert since_checkpoint(bob) == ["1", "2", "3"]
    assert checkpoint(bob, after_two) == checkpoint(bob, after_one) == checkpoint(bob, None) == after_two
    assert since_checkpoint(bob) == ["3"]


def test_a_checkpoint_is_kept_for_each_set_of_rights_to_read(owner, alice, bob):
    alice.send("bob")
    checkpoint(bob, bob.feed().next_cursor)
    assert since_checkpoint(owner.token_for(bob, ["message.read", "memory.read"])) == []
    wider = owner.token_for(bob, ["message.read", "memory.read"], memory_read_collection_ids=[alice.collection_id])
    assert since_checkpoint(wider) == ["Plan"]
