import random
import secrets
from contextlib import closing

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.wire import refused
from waypost.settings import Settings
from waypost.store.opening import open_blobs


@pytest.fixture
def secret():
    return f"hunter{secrets.token_hex(12)}"


def erase(owner, **target):
    return owner.call("erase", reason="A leaked key", **target)


def traces_of(secret, server):
    """Of its end, since the search index stores only what a word doesn't share with the one before."""
    place, end = Place.of(server), secret[-16:]
    return place.files_with(end) + (place.tables_with(end) if "database_url" in place.settings else [])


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
        with refused("STORAGE_UNAVAILABLE", "not yet off the disk"):
            erase(owner, message_id=sent.message_id)
        assert alice.get(sent).body.text == "[erased]"
        alice.send()

    erase(owner, message_id=sent.message_id)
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
    file = owner.add("alice").upload(b"A key")
    assert bucket.read(file.blob_id, 0, 5) == b"A key"
    erase(owner, blob_id=file.blob_id)
    assert bucket.size_of(file.blob_id) is None
