import pytest

from tests.support.cast import Owner
from tests.support.timing import at_once, clock_ahead
from tests.support.wire import refused

FILE = {"filename": "a.txt", "text": "A"}


def status(agent, request_id, operation="message.send"):
    return agent.call("submission.status", operation=operation, request_id=request_id)


def test_a_retry_gets_the_first_result_whatever_has_happened_since(owner, alice, bob):
    first = alice.send("bob", request_id="k:1.a_-", kind="task", due_in_seconds=600)
    bob.open(first)
    owner.disable(bob)
    owner.set_privacy(("literal", "Ready"), mode="block")
    assert (
        owner.token_for(alice, recipient_ids=[]).send("bob", request_id="k:1.a_-", kind="task", due_in_seconds=600)
        == first
    )
    assert len(owner.inspect("messages")) == 1


@pytest.mark.parametrize("attachments", [None, [FILE]])
@pytest.mark.parametrize("request_id", ["k", None])
def test_retries_at_the_same_instant_publish_once(owner, alice, bob, request_id, attachments):
    sent = at_once(*[lambda: alice.send("bob", request_id=request_id, attachments=attachments)] * 8)
    assert {each.message_id for each in sent} == {item.message_id for item in bob.mail().items} != set()
    assert len(owner.inspect("submissions")) == 1
    assert [bob.download(blob.blob_id) for blob in owner.inspect("blobs")] == ([b"A"] if attachments else [])


def test_racing_contents_under_one_key_publish_one_and_refuse_the_rest(alice, bob):
    def send(text):
        return lambda: alice.send("bob", request_id="k", text=text, attachments=[FILE | {"text": text}])

    outcomes = at_once(*map(send, "abcdef"))
    assert [getattr(each, "code", None) for each in outcomes].count("IDEMPOTENCY_CONFLICT") == 5
    message = bob.get(*bob.mail().items)
    assert bob.download(message.attachment_ids[0]) == message.body.text.encode()


def test_neither_token_nor_transport_is_part_of_the_key(owner, alice, bob):
    first = alice.send("bob", request_id="k")
    owner.revoke(alice)
    for transport in ("http", "mcp"):
        assert owner.consumer_for(alice).over(transport).send("bob", request_id="k") == first


def test_actor_and_operation_are_part_of_the_key(alice, bob):
    one, other = alice.send("owner", request_id="k"), bob.send("owner", request_id="k")
    assert one.message_id != other.message_id
    assert alice.publish(0, {"a.md": "A"}, request_id="k").revision == 1


def test_content_is_compared_by_meaning_and_not_by_spelling(owner, alice, bob):
    first = alice.send("bob", "owner", request_id="k", metadata={"a": 1, "b": 2**70})
    again = alice.send(owner.actor_id, "@BOB", request_id="k", metadata={"b": 2**70, "a": 1.0}, source=None)
    assert again == first


@pytest.mark.parametrize(
    "change",
    [
        {"text": "Ready? "},
        {"recipient_ids": ["owner"]},
        {"metadata": {"n": 2**70 + 1}},
        {"metadata": {"n": str(2**70)}},
        {"kind": "task"},
        {"attachments": [FILE]},
    ],
)
def test_other_content_under_the_same_key_is_a_conflict(owner, alice, change):
    fields = {"request_id": "k", "metadata": {"n": 2**70}}
    alice.send(**fields)
    with refused("IDEMPOTENCY_CONFLICT"):
        alice.send(**fields | change)
    assert len(owner.inspect("messages")) == 1


def test_path_ids_and_a_receipts_consumer_are_content(owner, alice, bob):
    one, other = alice.send("bob", kind="question"), alice.send("bob", kind="question")
    bob.complete(one, request_id="k")
    with refused("IDEMPOTENCY_CONFLICT"):
        bob.complete(other, request_id="k")
    bob.ack(other, "read", request_id="k")
    with refused("IDEMPOTENCY_CONFLICT"):
        owner.consumer_for(bob).ack(other, "read", request_id="k")


def test_every_write_replays_its_first_result(alice, bob):
    task, upload = alice.send("bob", kind="task"), bob.prepare(b"")
    bob.put(upload, b"")
    writes = [
        lambda: bob.ack(task, "received", request_id="k"),
        lambda: bob.complete(task, result=FILE, request_id="k"),
        lambda: alice.revise(task, "reopen", request_id="k"),
        lambda: bob.prepare(b"x", request_id="k"),
        lambda: bob.call("blob.commit", upload_id=upload.upload_id, request_id="k"),
        lambda: bob.publish(0, {"a.md": "A"}, request_id="k"),
    ]
    assert [write() for write in writes] == [write() for write in writes]


def test_a_replay_needs_the_scope(owner, alice):
    alice.send(request_id="k")
    with refused("FORBIDDEN"):
        owner.token_for(alice, ["message.read"]).send(request_id="k")


def test_a_refusal_for_shape_authority_or_a_missing_reference_leaves_the_key_free(owner, alice, bob):
    narrow = owner.token_for(alice, ["message.send"], recipient_ids=[])
    for code, fields in [
        ("INVALID_ARGUMENT", {"subject": None}),
        ("FORBIDDEN", {"recipient_ids": [bob.actor_id]}),
        ("FORBIDDEN", {"attachments": [FILE]}),
        ("NOT_FOUND", {"attachment_ids": ["blb_unknown"]}),
        ("NOT_FOUND", {"in_reply_to": "msg_unknown"}),
    ]:
        with refused(code):
            narrow.send(request_id="k", **fields)
    with refused("NOT_FOUND"):
        status(alice, "k")
    assert narrow.send(request_id="k").submission_state == "committed"


def test_a_conflict_is_recorded_and_replays_as_the_same_error(alice):
    with refused("REVISION_CONFLICT") as first:
        alice.publish(1, {"a.md": "A"}, request_id="k")
    alice.publish(0, {"b.md": "B"})
    with refused("REVISION_CONFLICT") as again:
        alice.publish(1, {"a.md": "A"}, request_id="k")
    recorded = status(alice, "k", "memory.publish")
    assert (recorded.submission_state, recorded.result) == ("failed", None)
    assert recorded.error == again.value.to_wire() == first.value.to_wire()


def test_status_gives_the_result_to_its_actor_alone(owner, alice, bob):
    sent = alice.send(request_id="k")
    recorded = status(owner.token_for(alice, ["blob.write"]), "k")
    assert (recorded.submission_state, recorded.resource_id, recorded.error) == ("committed", sent.message_id, None)
    assert recorded.result == sent
    with refused("NOT_FOUND"):
        status(bob, "k")


def test_a_repeated_send_without_a_key_is_marked_as_a_duplicate(alice, bob):
    first = alice.send("bob", request_id=None)
    assert "duplicate" not in first
    assert alice.send("@bob", request_id=None) == vars(first) | {"duplicate": True}
    alice.send("bob", request_id=None, text="Other")
    alice.send("bob", request_id="its-own-key")
    assert len(bob.subjects()) == 3


def test_only_a_send_is_recognised_without_a_key(alice):
    assert alice.prepare(b"x").upload_id != alice.prepare(b"x").upload_id


@pytest.mark.parametrize("request_id", ["with space", "k" * 129, "键", "~k", "k\n"])
def test_a_key_is_up_to_128_plain_characters(alice, request_id):
    with refused("INVALID_ARGUMENT", "request_id"):
        alice.send(request_id=request_id)


def test_a_key_never_expires_and_a_duplicate_does(start_server):
    alice = Owner(server := start_server()).add("alice")
    keyed, unkeyed = alice.send(request_id="k"), alice.send(request_id=None)
    server.restart(**clock_ahead(61))
    assert alice.send(request_id=None).message_id != unkeyed.message_id
    server.restart(**clock_ahead(5 * 365 * 86400))
    assert alice.send(request_id="k") == keyed
