"""One well-formed call for every way in which an agent's operation can name something."""

import base64

from tests.support.wire import OPERATIONS
from waypost.contract.errors import WaypostError

OWNER_OPERATIONS = {name for name, operation in OPERATIONS.items() if operation.for_owner and operation.routes}
AGENT_OPERATIONS = {name for name, operation in OPERATIONS.items() if operation.routes} - OWNER_OPERATIONS


def things_of(alice, bob):
    """The ids of one of each thing, between the two."""
    task = alice.send("bob", kind="task", attachments=[{"filename": "a.txt", "text": "A"}])
    bob.open(task)
    bob.publish(0, {"a.md": "A"})
    return {
        "url": bob.url,
        "actor_id": bob.actor_id,
        "message_id": task.message_id,
        "thread_id": task.thread_id,
        "obligation_id": task.obligations[0].obligation_id,
        "receipt_item_id": alice.feed().items[0].item_id,
        "revision_item_id": bob.feed().items[-1].item_id,
        "blob_id": bob.get(task).attachment_ids[0],
        "upload_id": bob.prepare(b"").upload_id,
        "collection_id": bob.collection_id,
        "wake_id": bob.call("wake.start", adapter="command", message_ids=[task.message_id]).wake_id,
    }


def probes(ids):
    def named(*names, **others):
        return {name: ids[name] for name in names} | others

    letter = {"subject": "S", "body": {"text": "B"}}
    delivery = {"url": ids["url"], "secret": "whsec_" + base64.b64encode(bytes(32)).decode()}
    return [
        ("describe", {}),
        ("message.send", letter | {"recipient_ids": [ids["actor_id"]]}),
        ("message.send", letter | named("thread_id")),
        ("message.send", letter | {"in_reply_to": ids["message_id"]}),
        ("message.send", letter | {"attachment_ids": [ids["blob_id"]]}),
        ("message.get", named("message_id")),
        ("message.open", named("message_id")),
        ("mail.list", {"after_message_id": ids["message_id"]}),
        ("inbox.read", {}),
        ("receipt.ack", {"items": [named("message_id", stage="read")]}),
        *(
            ("receipt.ack", {"items": [{"item_id": ids[name], "stage": "read"}]})
            for name in ("message_id", "receipt_item_id", "revision_item_id")
        ),
        ("submission.status", {"operation": "message.send", "request_id": "k"}),
        ("obligation.list", named("message_id")),
        ("obligation.complete", named("obligation_id", outcome="failed", note="N")),
        ("obligation.revise", named("obligation_id", action="cancel", note="N")),
        ("message.send", {"subject": "S", "forward_id": ids["message_id"]}),
        ("message.send", letter | {"kind": "task", "after": [ids["message_id"]]}),
        ("obligation.complete", {"obligation_id": ids["message_id"], "outcome": "failed", "note": "N"}),
        ("obligation.progress", named("obligation_id")),
        ("task.claim", named("message_id")),
        ("task.offer", {}),
        ("permission.ask", {"tool": "Bash", "folder": "/", "input": {}}),
        ("permission.renew", named("obligation_id")),
        ("reservation.reserve", named("message_id", paths=["src/"])),
        ("reservation.list", {}),
        ("wake.start", {"adapter": "command", "message_ids": [ids["message_id"]]}),
        ("wake.finish", named("wake_id", outcome="ran")),
        ("blob.prepare", {"content_type": "text/plain", "size_bytes": 0, "sha256": "0" * 64}),
        ("blob.put", named("upload_id")),
        ("blob.commit", named("upload_id")),
        ("blob.get", named("blob_id")),
        ("blob.content", named("blob_id")),
        ("memory.publish", named("collection_id", expected_revision=1)),
        ("memory.read", named("collection_id")),
        ("memory.search", named("collection_id", query="plan")),
        ("memory.compare", named("collection_id", from_revision=0, to_revision=1)),
        ("memory.export", named("collection_id")),
        ("subscription.upsert", {"event_types": ["waypost.message.committed.v1"], "delivery": delivery}),
        ("subscription.list", {}),
        ("subscription.stop", {"subscription_id": "unknown"}),
    ]


def refusal_of(agent, operation, fields):
    try:
        agent.call(operation, **fields)
    except WaypostError as refusal:
        return refusal.to_wire()
    raise AssertionError(f"{operation} took {fields}")
