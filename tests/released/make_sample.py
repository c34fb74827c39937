"""At a release, `python -m tests.released.make_sample` saves a small store and what it answers, for later versions.

A released sample is never made again.
"""

import shutil
import subprocess
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.cast import Owner
from tests.support.process import WAYPOST, ServerProcess, environment
from tests.support.wire import encode, over_http, refused

SECRET = "the-admin-secret-of-the-released-samples"
PASSWORD = "the sample's password"
KINDS = (
    "inbox",
    "messages",
    "threads",
    "feed",
    "receipts",
    "obligations",
    "wakes",
    "submissions",
    "collections",
    "blobs",
)
RETRIED = {"request_id": "kept", "recipient_ids": ["稳稳"], "subject": "Again", "body": {"text": "Once."}}


def fill(owner):
    alice, bob, carol = owner.add("alice", memory=True), owner.add("稳稳"), owner.add("carol")
    source, metadata = {"url": "https://example.com/1"}, {"ticket": 2**70, "tags": ["a", 1.5, None]}
    attachments = [{"filename": "报告 (最终).txt", "text": "第一行\n"}]
    task = alice.send("稳稳", subject="设备清单", text="Café", kind="task", attachments=attachments, source=source)
    question = alice.send("owner", "稳稳", kind="question", body={"text": "Go?", "options": ["Yes"]}, metadata=metadata)
    wake = bob.call("wake.start", adapter="command", message_ids=[task.message_id])
    bob.call("wake.finish", wake_id=wake.wake_id, outcome="ran")
    bob.ack(task, "received", path="fallback", checkpoint_cursor=bob.feed(limit=1).next_cursor)
    bob.complete(task, result_ref=bob.upload(bytes(range(256)), filename="result.bin").blob_id)
    bob.ack(task, "audited")
    bob.reply(question, ack="processed")
    alice.revise(task, "reopen")
    alice.call("message.send", **RETRIED)
    alice.send("carol", kind="task")
    owner.call("backlog.move", actor_id=carol.actor_id, to_actor_id=bob.actor_id)
    owner.call("thread.add_member", thread_id=task.thread_id, actor_id=carol.actor_id, include_history=True)
    owner.disable(carol)
    owner.call("erase", message_id=alice.send("owner", text="A slip").message_id, reason="Sent by mistake")

    alice.publish(0, {"notes/a.md": "One", "笔记.md": "二"})
    alice.publish(1, {"notes/a.md": "Two"}, delete_ids=[alice.memory(path="笔记.md").items[0].item_id])
    with refused("REVISION_CONFLICT"):
        alice.publish(0, {"late.md": "Stale"})
    owner.set_privacy("email", ("regex", "key-[0-9]+"))
    alice.send("owner", text="Write to someone@example.com")
    owner.call("card.publish", actor_id=bob.actor_id)
    owner.call("password.set", password=PASSWORD)
    return alice, bob


def calls(owner, alice, bob):
    """As (token, operation, fields). None changes anything."""
    space, memory = {"space_id": owner.space_id}, {"collection_id": alice.collection_id}
    yield SECRET, "space.list", {}
    for name in ("privacy.get", "privacy.audit", "consumer.list", "inbox.counts", "directory"):
        yield SECRET, name, space
    for kind in (*KINDS, "audit"):
        yield SECRET, "inspect", {**space, "kind": kind}
    for message in owner.inspect("messages"):
        yield SECRET, "message.inspect", {**space, "message_id": message.message_id}
    for agent in (alice, bob):
        yield agent.token, "inbox.read", {}
        yield agent.token, "mail.list", {"box": "all"}
        yield agent.token, "obligation.list", {"include_closed": True}
    yield bob.token, "inbox.read", {"cursor": "checkpoint"}
    yield bob.token, "mail.list", {"query": "设备 cafe 报告"}
    yield alice.token, "message.send", RETRIED
    for revision in (1, 2):
        yield (
            alice.token,
            "memory.read",
            {**memory, "revision": revision, "include_text": True, "include_tombstones": True},
        )


def main():
    sample = Path(__file__).with_name(version("waypost"))
    sample.mkdir()
    with tempfile.TemporaryDirectory() as data:
        with ServerProcess(data, admin_secret=SECRET) as server:
            Path(data, "admin-secret").write_text(SECRET)
            owner = Owner(server, name="Sample")
            answers = [[*call, over_http(server.url, *call)] for call in calls(owner, *fill(owner))]
        subprocess.run([WAYPOST, "backup", sample / "backup.tar.gz"], env=environment(data=data), check=True)
        shutil.rmtree(Path(data, "spool"))
        with tarfile.open(sample / "data.tar.gz", "w:gz") as archive:
            archive.add(data, "data")
    lines = ",\n".join(encode(answer).decode() for answer in answers)
    (sample / "answers.json").write_text(f"[\n{lines}\n]\n", "utf-8")


if __name__ == "__main__":
    main()
