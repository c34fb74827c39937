import hashlib
import json
import random
import secrets
from contextlib import closing

import pytest

from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.markers import traces_of
from tests.support.wire import refused
from waypost.settings import Settings
from waypost.store.opening import open_blobs


@pytest.fixture
def secret():
    return f"hunter{secrets.token_hex(12)}"


def erase(owner, **target):
    return owner.call("erase", reason="A leaked key", **target)


@pytest.mark.both_engines
def test_an_erased_messages_text_is_in_no_file_of_the_data_folder(server, owner, alice, bob, secret):
    chance = random.Random(1)
    upload = alice.upload(f"key={secret}".encode(), filename=f"{secret}.env")
    task = alice.send(
        "bob",
        kind="task",
        subject=f"Use {secret}",
        body={"text": f"{secret} " + "and so on " * 2000 + secret, "options": [secret]},
        metadata={secret: secret},
        source={"native_thread_id": secret},
        attachment_ids=[upload.blob_id],
        attachments=[{"filename": f"{secret}.txt", "text": secret}],
    )
    question = bob.reply(task, "Which?", kind="question")
    answer = alice.reply(question, "That one.")
    successor = owner.add("carol")
    owner.call("backlog.move", actor_id=bob.actor_id, to_actor_id=successor.actor_id)
    copy = successor.mail().items[0]
    successor.complete(copy, request_id="done", result={"filename": "report.txt", "text": "Rotated."})
    for _ in range(60):
        alice.send("bob", text="Other mail moves rows between pages. " * chance.randrange(1, 60))
    for _ in range(3):
        alice.send("bob", text="Enough to move SQLite's recent words into its index. " * 4900)
    assert traces_of(secret, server)

    erased = erase(owner, message_id=task.message_id)

    assert traces_of(secret, server) == []
    assert erased.message_ids == [task.message_id, copy.message_id]
    assert len(erased.blob_ids) == 2
    assert "Backups" in erased.note
    assert alice.subjects(query=secret) == []
    assert (alice.get(task).subject, alice.get(task).body.text) == ("[erased]", "[erased]")
    assert (bob.get(answer).subject, bob.get(answer).body.text) == ("Re: [erased]", "That one.")
    assert answer.message_id in [item.message_id for item in bob.mail(query='"that one"').items]
    replay = successor.complete(copy, request_id="done", result={"filename": "report.txt", "text": "Rotated."})
    assert (replay.subject, replay.result.filename) == ("[erased]", "report.txt")
    with refused("NOT_FOUND"):
        alice.download(upload.blob_id)
    Place.of(server).succeeds("check")


@pytest.mark.both_engines
def test_ids_receipts_and_an_audit_entry_stay(owner, alice, bob, secret):
    sent = alice.send("bob", subject=secret, text=secret, request_id="once")
    bob.open(sent)
    erase(owner, message_id=sent.message_id)

    assert alice.delivery(sent).state == "READ"
    assert [item.item_id for item in bob.feed().items] == [sent.message_id]
    assert alice.send("bob", subject=secret, text=secret, request_id="once") == sent
    assert bob.subjects(box="all") == ["[erased]"]
    entry = owner.inspect("audit")[0]
    assert (entry.operation, entry.details.reason, entry.details.message_id) == (
        "erase",
        "A leaked key",
        sent.message_id,
    )
    assert owner.call("message.inspect", message_id=sent.message_id).erased_at


@pytest.mark.both_engines
def test_erasing_a_file_leaves_the_message_and_the_memory_that_held_it(server, owner, alice, bob, secret):
    task = alice.send("bob", kind="task")
    file = bob.upload(secret.encode(), filename=f"{secret}.txt")
    bob.publish(0, items=[{"path": "keys.txt", "blob_id": file.blob_id}, {"path": "plan.md", "text": "Stay."}])
    done = bob.complete(task, request_id="done", result_ref=file.blob_id, note="Attached.")

    assert erase(owner, blob_id=file.blob_id).blob_ids == [file.blob_id]

    assert traces_of(secret, server) == []
    assert alice.subjects(query="attached") == ["Re: Plan"]
    assert bob.complete(task, request_id="done", result_ref=file.blob_id, note="Attached.").result.filename is None
    assert alice.delivery(task).closed_by_message_id == done.closed_by_message_id
    assert {item.path: vars(item).get("text") for item in bob.memory(include_text=True).items} == {
        "keys.txt": None,
        "plan.md": "Stay.",
    }
    Place.of(server).succeeds("check")


def test_erasing_a_reply_spares_the_subject_that_it_inherited(owner, alice, bob, secret):
    first = alice.send("bob")
    leak, other = bob.reply(first, secret), bob.reply(first, "Yes.")
    erase(owner, message_id=leak.message_id)
    assert [alice.get(each).subject for each in (first, leak, other)] == ["Plan", "[erased]", "Re: Plan"]


def test_a_subject_inherited_under_a_privacy_rule_goes_too(server, owner, alice, bob, secret):
    first = alice.send("bob", subject=f"{secret} for ann@example.com")
    owner.set_privacy("email")
    bob.reply(first)
    erase(owner, message_id=first.message_id)
    assert traces_of(secret, server) == []


def test_erase_takes_one_thing_of_its_own_space(owner, alice, outsider):
    foreign_file = outsider.upload(b"theirs")
    foreign = outsider.send(attachment_ids=[foreign_file.blob_id])
    for target in ({"message_id": foreign.message_id}, {"blob_id": foreign_file.blob_id}):
        with refused("NOT_FOUND"):
            erase(owner, **target)
    for target in ({}, {"message_id": alice.send().message_id, "blob_id": alice.upload(b"").blob_id}):
        with refused("INVALID_ARGUMENT", "one of"):
            erase(owner, **target)
    assert outsider.download(foreign_file.blob_id) == b"theirs"


def test_an_erasure_that_a_backup_holds_up_says_so_and_is_finished_later(server, owner, alice, secret):
    sent = alice.send(text=secret)
    with closing(Place.of(server).connect()) as long_read:
        long_read.execute("BEGIN")
        long_read.execute("SELECT count(*) FROM messages").fetchall()
        assert not erase(owner, message_id=sent.message_id).is_off_disk
        assert alice.get(sent).body.text == "[erased]"
        alice.send()

    assert erase(owner, message_id=sent.message_id).is_off_disk
    assert traces_of(secret, server) == []


def test_the_copy_from_before_an_upgrade_goes_too(server, owner, alice, secret):
    sent = alice.send(text=secret)
    Place.of(server).sql(f"VACUUM INTO '{server.folder.path}/before-upgrade-0001.db'")
    erase(owner, message_id=sent.message_id)
    assert traces_of(secret, server) == []


def test_an_erased_file_leaves_the_object_store(start_server, new_shared_store, object_store, monkeypatch, tmp_path):
    settings = new_shared_store()
    for name, value in object_store.variables.items():
        monkeypatch.setenv(name, value)
    owner, bucket = Owner(start_server(**settings)), open_blobs(Settings(data=tmp_path, blob_url=settings["blob_url"]))
    file = owner.add("alice").upload(large(b"A key"))
    assert bucket.read(file.blob_id, 0, 5) == b"A key"
    erase(owner, blob_id=file.blob_id)
    assert bucket.size_of(file.blob_id) is None


@pytest.mark.both_engines
def test_a_message_names_only_the_attachments_that_can_be_fetched(owner, alice, bob):
    gone, kept = alice.upload(b"Gone").blob_id, alice.upload(b"Kept").blob_id
    sent = alice.send("bob", attachment_ids=[gone, kept])
    erase(owner, blob_id=gone)
    for message in (bob.get(sent), bob.open(sent), owner.call("message.inspect", message_id=sent.message_id)):
        assert (message.attachment_ids, message.erased_attachment_ids) == ([kept], [gone])
    assert [file.blob_id for file in bob.open(sent).attachments] == [kept]


@pytest.mark.both_engines
def test_an_erased_note_leaves_no_manifest_and_every_revision_can_still_be_fetched(server, owner, alice, bob, secret):
    def manifest(**notes):
        items = [{"path": f"{name}.md", "text": text} for name, text in notes.items()]
        return alice.upload(json.dumps({"items": items}).encode()).blob_id

    first, clean = manifest(db=secret, plan="Stay."), manifest(more="Clean.")
    alice.publish(0, manifest_blob_id=first)
    alice.publish(1, manifest_blob_id=clean)
    alice.publish(2, manifest_blob_id=manifest(db=secret, plan="Edited."))
    assert not alice.publish(3, manifest_blob_id=manifest(db=secret)).changed
    alice.publish(3, items=[{"path": "db.md", "text": secret, "metadata": {"pinned": True}}])

    erased = erase(owner, blob_id=alice.memory(path="db.md").items[0].blob_id)

    assert traces_of(secret, server) == []
    assert (len(erased.blob_ids), "Its path stays" in erased.note) == (5, True)
    reader = owner.token_for(bob, ["memory.read"], memory_read_collection_ids=[alice.collection_id])
    for revision in range(1, 5):
        page = reader.memory(collection_id=alice.collection_id, revision=revision)
        for item in page.items:
            content = reader.download(item.blob_id)
            assert (hashlib.sha256(content).hexdigest(), len(content)) == (item.sha256, item.size_bytes)
            assert (b"erased" in content, "erased_sha256" in item) == (item.path == "db.md", False)
    assert (b"erased" in reader.download(first), b"Clean." in reader.download(clean)) == (True, True)
    with refused("NOT_FOUND"):
        owner.add("carol").download(first)
    as_read = [{name: item[name] for name in ("item_id", "path", "blob_id")} for item in alice.memory().items]
    assert not alice.publish(4, mode="snapshot", items=as_read).changed
    assert not alice.publish(4, {"db.md": secret}).changed
    Place.of(server).succeeds("check")


def test_a_notes_path_goes_with_it_if_a_rule_matches_the_path(server, owner, alice, secret):
    alice.publish(0, {f"{secret}.md": "First"})
    alice.publish(1, {f"{secret}.md": "Second"})
    owner.set_privacy(("regex", "hunter[0-9a-f]+"))
    erase(owner, blob_id=alice.memory(revision=1).items[0].blob_id)
    assert traces_of(secret, server) == []
    assert alice.notes() == {f"[erased] {alice.memory().items[0].item_id}": "Second"}


@pytest.mark.both_engines
def test_a_wake_is_erased_by_its_own_id(server, owner, alice, bob, outsider, secret):
    task = alice.send("bob", kind="task")
    wake = bob.call("wake.start", adapter=secret, message_ids=[task.message_id])
    bob.call("wake.finish", wake_id=wake.wake_id, outcome="failed", detail=secret)
    bob.complete(task, outcome="failed", note="No.")
    with refused("NOT_FOUND"):
        erase(outsider.owner, wake_id=wake.wake_id)

    assert erase(owner, wake_id=wake.wake_id).wake_ids == [wake.wake_id]

    assert traces_of(secret, server) == []
    delivery = alice.delivery(task)
    assert (delivery.subject, delivery.last_wake.adapter, delivery.last_wake.outcome) == ("Plan", "[erased]", "failed")


@pytest.mark.both_engines
def test_a_tasks_notes_go_also_from_the_task_that_took_its_place(server, owner, alice, bob, secret):
    task = alice.send("bob", kind="task")
    bob.call("obligation.progress", obligation_id=task.message_id, note=secret)
    again = alice.revise(task, "reassign", None, to=owner.add("carol").handle)
    assert alice.obligations(message_id=again.new_message_id).items[0].note == secret
    erase(owner, message_id=task.message_id)
    assert traces_of(secret, server) == []
