"""At a release, `python -m tests.released.make_sample` saves a small store and what it answers, for later versions.

A released sample is never made again. Until the release, `--replace` makes it anew.

- data.tar.gz and backup.tar.gz: the data folder, and its backup
- encrypted.tar.gz: both again after `waypost encrypt`, with the key
- answers.json: calls, and what this version answered
- around.tar.gz: an agent's home folder, the linked server's data folder, and the ids and codes that tests need
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.links.conftest import reaches
from tests.released import archives
from tests.released.agents_home import Home
from tests.support.cast import Owner, large
from tests.support.people import Person
from tests.support.process import ANY_PORT, ServerProcess, environment
from tests.support.timing import clock_ahead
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
PRUNED = RETRIED | {"request_id": "pruned", "recipient_ids": ["archivist"]}
# It is made in the past, so that a test which depends on the date fails at once, and not when a claim or a code ends.
_AGE_SECONDS = 400 * 24 * 3600
_DAY = {"lease_seconds": 24 * 3600}
# A backup puts its own place on record, in the store and so in itself.
_BACK_UP = """
import pathlib, socket
from waypost.cli.main import main
from waypost.maintenance import backup_record
recorded, socket.gethostname = backup_record.recorded, lambda: "sample"
backup_record.recorded = lambda settings, path, **more: recorded(settings, pathlib.Path("/sample", path.name), **more)
main()
"""


def fill_and_prune(owner):
    """It comes first, since pruning would take the rest's finished mail too."""
    archivist, scribe = owner.add("archivist", memory=True), owner.add("scribe")
    scribe.call("message.send", **PRUNED)
    scribe.send("archivist", attachment_ids=[scribe.upload(large(b"Old")).blob_id])
    for message in archivist.mail().items:
        archivist.ack(message, "read")
    scribe.send("archivist", subject="Unread, and so kept")
    archivist.publish(0, {"log.md": "First"})
    archivist.publish(1, {"log.md": "Second"})
    pruned = owner.call("prune", older_than_seconds=0)
    assert (pruned.messages, pruned.revisions, pruned.files > 0) == (2, 1, True), pruned
    return archivist, scribe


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


def fill_teamwork(owner, alice, bob):
    """Returns the task that bob holds, and the one that waits for it."""
    owner.call("group.create", handle="crew", member_ids=[alice.actor_id, bob.actor_id], description="Builds it")
    design = alice.task("crew", subject="Design", needs_acceptance=True)
    bob.claim()
    bob.complete(design, result="A design.")
    held = alice.task("crew", subject="Build", text="Long enough to be stored compressed. " * 20)
    waiting = alice.task("crew", subject="Test", after=[held.message_id])
    bob.claim(**_DAY)
    bob.progress(held, note="Half done.", **_DAY)
    bob.reserve("src/parser.py", "docs/", project="sample", note="Rewriting", message_id=held.message_id, **_DAY)
    alice.task("team", subject="Free")

    for content in (b"Small, and so in the database", large(b"Large, and so a file")):
        twins = [alice.upload(content, filename=name).blob_id for name in ("one.txt", "same.txt")]
        alice.send("crew", subject="Equal files", attachment_ids=twins)
    owner.call("collection.share", collection_id=alice.collection_id, actor_ids=["crew"], write=True)
    bob.publish(2, {"shared.md": "From another member"}, collection_id=alice.collection_id)
    owner.call("actor.retire", actor_id=owner.add("temporary").actor_id)
    return held, waiting


def fill_people(owner, alice):
    """Returns the code of an invitation that is still open."""
    for name, role in (("member", "member"), ("co-owner", "owner")):
        question = alice.send(Person(owner, name, role, name=name).handle, kind="question")
    owner.call("inbox.mark_seen", message_ids=[alice.reply(question, recipient_ids=["owner"]).message_id])
    return owner.call("agent.invite", actor_id=owner.add("roaming").actor_id).code


def fill_link(owner, alice, peer):
    """The peer joins, so the sample's own server dials nobody. Returns the token of the peer's agent."""
    with peer:
        theirs = Owner(peer, name="Peer")
        far = theirs.add("far")
        code = owner.call("link.invite", name="laptop", share=["alice"]).code
        theirs.call("link.join", code=code, name="office", share=["far"])
        reaches(far, far.send("alice@office", subject="Came across"), "DELIVERED_CONFIRMED")
        reaches(alice, alice.send("far@laptop", subject="Went across"), "DELIVERED_CONFIRMED")
    alice.send("far@laptop", subject="Waits for the peer")
    return far.token


def calls_for_teams(owner, alice, bob, archivist, scribe):
    space = {"space_id": owner.space_id}
    for name in ("group.list", "task.board", "collection.list", "person.list", "link.list", "pruning.get"):
        yield SECRET, name, space
    yield SECRET, "invitation.list", {**space, "state": "any"}
    yield SECRET, "conversation.list", space
    yield SECRET, "collection.revisions", {**space, "collection_id": alice.collection_id}
    [seated] = owner.call("actor.list", query="seated").items
    yield SECRET, "seat.list", {**space, "actor_id": seated.actor_id}
    yield alice.token, "reservation.list", {}
    yield bob.token, "obligation.list", {"side": "claimable"}
    yield bob.token, "memory.search", {"query": "member"}
    yield archivist.token, "memory.read", {"collection_id": archivist.collection_id, "include_text": True}
    yield archivist.token, "inbox.read", {}
    yield scribe.token, "message.send", PRUNED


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


def make_store(root, clock):
    """Fills `root` with data/ and around/, and returns the answers."""
    around, home = root / "around", Home(root)
    with ServerProcess(root / "data", admin_secret=SECRET, seats=ANY_PORT, **clock) as server:
        (root / "data/admin-secret").write_text(SECRET)
        owner = Owner(server, name="Sample")
        pruners = fill_and_prune(owner)
        alice, bob = fill(owner)
        held, waiting = fill_teamwork(owner, alice, bob)
        facts = {"space_id": owner.space_id, "held_id": held.message_id, "waiting_id": waiting.message_id}
        facts |= {"code": fill_people(owner, alice), "alice": alice.token, "bob": bob.token}
        facts["far"] = fill_link(owner, alice, ServerProcess(around / "peer", **clock))
        home.fill(owner, alice)
        asked = [*calls(owner, alice, bob), *calls_for_teams(owner, alice, bob, *pruners)]
        answers = [[*call, over_http(server.url, *call)] for call in asked]
        server.stop()
        home.fill_outbox()
    home.make_portable()
    (around / "facts.json").write_text(json.dumps(facts))
    return answers


def make(root, sample):
    clock = clock_ahead(-_AGE_SECONDS)

    def waypost(*words, **settings):
        command = [sys.executable, "-c", _BACK_UP, *words]
        subprocess.run(command, env=environment(**clock, **settings), check=True)

    lines = ",\n".join(encode(answer).decode() for answer in make_store(root, clock))
    (sample / "answers.json").write_text(f"[\n{lines}\n]\n", "utf-8")
    waypost("backup", sample / "backup.tar.gz", data=root / "data")
    encrypted = root / "encrypted"
    settings = {"data": shutil.copytree(root / "data", encrypted / "data"), "key_file": encrypted / "key"}
    waypost("encrypt", **settings)
    waypost("backup", encrypted / "backup", **settings)
    for name in ("data", "encrypted", "around"):
        archives.pack(root / name, sample / f"{name}.tar.gz")
    archives.require_no_trace(sample, root)


def main():
    version = tomllib.loads((archives.CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    sample = Path(__file__).with_name(version)
    if sample.exists() and sys.argv[1:] != ["--replace"]:
        sys.exit(f"There is a sample of {version}. If that version is not released yet, add --replace.")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        (made := root / "sample").mkdir()
        make(root, made)
        shutil.copytree(made, sample, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
