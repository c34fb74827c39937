import os

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.markers import marker, traces_of
from tests.support.process import wait_until
from tests.support.wire import refused
from waypost.maintenance.backup import back_up
from waypost.settings import load_settings


def erase(owner, **target):
    return owner.call("erase", reason="A leaked key", **target)


@pytest.mark.both_engines
def test_all_that_a_search_finds_is_shown_and_then_erased(server, owner, alice, bob, outsider):
    secret = marker()
    sent = [alice.send("bob", subject=f"Key {number}", text=f"It is {secret}.") for number in range(5)]
    attached = alice.send("bob", attachments=[{"filename": "key.txt", "text": f"key={secret}"}])
    unused = bob.upload(b"Nothing here", filename=f"{secret}.txt")
    alice.publish(0, {"keys.md": f"Once {secret}"})
    alice.publish(1, {"keys.md": "Rotated"})
    clean, foreign = alice.send("bob", text="Nothing"), outsider.send(text=secret)

    found = owner.call("erase.preview", query=secret)

    assert sorted(item.kind for item in found.items) == ["file"] * 2 + ["message"] * 6 + ["note"]
    shown = {item.id: item for item in found.items}
    assert (shown[sent[0].message_id].name, shown[unused.blob_id].handle) == ("Key 0", "bob")
    assert shown[attached.message_id].with_ids == alice.get(attached).attachment_ids
    assert (found.has_more, alice.get(sent[0]).subject) == (False, "Key 0")

    erased = erase(owner, ids=list(shown), request_id="once")

    assert {*erased.message_ids, *erased.blob_ids} == set(shown)
    assert erase(owner, ids=list(shown), request_id="once").message_ids == erased.message_ids
    assert owner.call("erase.preview", query=secret).items == []
    assert (alice.get(clean).body.text, alice.notes()) == ("Nothing", {"keys.md": "Rotated"})
    assert outsider.get(foreign).body.text == secret
    erase(outsider.owner, ids=[foreign.message_id])
    assert traces_of(secret, server) == []
    Place.of(server).succeeds("check")


@pytest.mark.both_engines
def test_the_exact_text_is_found_where_no_search_looks(server, owner, alice, bob, outsider):
    secret = marker()
    task = alice.send("bob", kind="task")
    bob.call("obligation.progress", obligation_id=task.obligations[0].obligation_id, note=f"Trying {secret}")
    messages = [
        task,
        alice.send("bob", metadata={"deep": {"key": secret}}),
        alice.send("bob", text=f"https://example.com/?key%3D{secret}"),
    ]
    # The first lies across two of the pieces in which a file is read.
    contents = [b"x" * ((1 << 20) - 5) + secret.encode(), b"\0\xff" + secret.encode(), secret.encode("utf-16")]
    files = [alice.upload(content) for content in contents]
    alice.send("bob", attachment_ids=[files[0].blob_id])
    foreign = outsider.send(metadata={"key": secret})

    found = [item.id for item in owner.call("erase.preview", query=f'"{secret}"').items]

    assert sorted(found) == sorted([*(each.message_id for each in messages), *(each.blob_id for each in files)])
    assert owner.call("erase.preview", query=secret[-7:]).items == []
    erase(owner, ids=found)
    erase(outsider.owner, ids=[foreign.message_id])
    assert owner.call("erase.preview", query=secret).items == []
    assert traces_of(secret, server) == []


def test_the_exact_text_is_found_in_a_notes_metadata_past_the_first_page(owner, alice):
    secret = f'{marker()}"\\ 密钥'
    items = [{"path": f"{number}.md", "text": str(number), "metadata": {"key": secret}} for number in range(130)]
    alice.publish(0, items=items)

    found = owner.call("erase.preview", query=secret).items

    assert sorted(item.name for item in found if item.kind == "note") == sorted(item["path"] for item in items)


def test_a_damaged_file_does_not_stop_the_search_for_a_secret(start_server):
    owner, secret = Owner(server := start_server()), marker()
    alice = owner.add("alice")
    cut, lost = (alice.upload(secret.encode() + filling * 100_000).blob_id for filling in (b"a", b"b"))
    os.truncate(next(server.folder.path.glob(f"blobs/*/{cut}")), 100)
    next(server.folder.path.glob(f"blobs/*/{lost}")).unlink()
    assert [item.id for item in owner.call("erase.preview", query=secret).items] == [cut]


def test_one_unknown_id_spares_all_the_others(owner, alice, outsider):
    sent = alice.send(text="Stays")
    for wrong in (outsider.send().message_id, "blb_0", "nonsense"):
        for operation, fields in (("erase", {"reason": "Leak"}), ("erase.preview", {})):
            with refused("NOT_FOUND", wrong):
                owner.call(operation, ids=[sent.message_id] * 3 + [wrong], **fields)
    with refused("NOT_FOUND"):
        erase(owner, blob_id=sent.message_id)
    with refused("INVALID_ARGUMENT", "one of"):
        owner.call("erase.preview", query=" ")
    assert alice.get(sent).body.text == "Stays"


def test_the_answer_names_the_backups_that_still_hold_it(server, owner, alice, tmp_path):
    def backup(name):
        Place.of(server).succeeds("backup", tmp_path / name)

    backup("before")
    sent = alice.send(text=marker())
    for name in ("deleted", "replaced", "holds"):
        backup(name)
    (tmp_path / "deleted").unlink()

    def named():
        backups = erase(owner, message_id=sent.message_id).backups
        return [each.path for each in backups if each.path.startswith(str(tmp_path))]

    assert named() == [str(tmp_path / "replaced"), str(tmp_path / "holds")]
    backup("replaced")
    backup("after")
    assert named() == [str(tmp_path / "holds")]


def test_during_a_backup_it_is_unreadable_at_once_and_off_the_disk_when_that_ends(server, owner, alice, tmp_path):
    secret, answers = marker(), []
    sent = alice.send(text=secret)
    alice.upload(bytes(100_000))

    def meanwhile(*_):
        if not answers:
            answers.append(erase(owner, message_id=sent.message_id))
            assert (alice.get(sent).body.text, alice.subjects(query=secret)) == ("[erased]", [])
            alice.send()

    back_up(load_settings(data=server.folder.path), tmp_path / "backup", meanwhile)

    [erased] = answers
    assert (erased.is_off_disk, "not yet off the disk" in erased.note) == (False, True)
    assert (str(tmp_path / "backup"), False) in [(each.path, each.is_finished) for each in erased.backups]
    wait_until(lambda: not Place.of(server).sql("SELECT 1 FROM facts WHERE name LIKE 'erasure%'"))
    assert traces_of(secret, server) == []
