"""An upload is stored before any rule sees it, so a match must take it away again."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.markers import PATTERN, marker, traces_of
from tests.support.process import wait_until
from tests.support.wire import refused


@pytest.fixture
def word(owner):
    owner.set_privacy(("regex", PATTERN))
    return marker()


@pytest.fixture
def sqlite_only(server):
    if "database_url" in Place.of(server).settings:
        pytest.skip("It is about SQLite's own files")


def notices(owner):
    return [row.metadata.blob_id for row in owner.inspect("messages") if "notice" in row.metadata]


def test_a_redacted_upload_is_gone_and_its_id_stands_for_the_copy(server, owner, alice, bob, word):
    prepared = alice.prepare(f"KEY={word}".encode(), filename=f"{word}.env")
    alice.put(prepared, f"KEY={word}".encode())
    leak, clean = alice.call("blob.commit", upload_id=prepared.upload_id).blob_id, alice.upload(b"Clean").blob_id

    sent = alice.send("bob", attachment_ids=[leak, clean], request_id="once")

    assert traces_of(word, server) == []
    assert alice.send("bob", attachment_ids=[leak, clean], request_id="once") == sent
    copy, same = bob.get(sent).attachment_ids
    assert same == clean
    assert {alice.download(leak), bob.download(leak), bob.download(copy)} == {b"KEY=[REDACTED]"}
    assert sorted(str(row.filename) for row in owner.inspect("blobs")) == ["None", "[REDACTED].env"]
    assert bob.get(alice.send("bob", attachment_ids=[leak])).attachment_ids == [copy]
    assert alice.call("blob.commit", upload_id=prepared.upload_id).blob_id == copy
    with refused("UPLOAD_SEALED"):
        alice.put(prepared, f"KEY={word}".encode())
    with refused("NOT_FOUND"):
        owner.add("carol").download(leak)
    assert owner.call("erase", blob_id=leak, reason="A leak").blob_ids == [copy]


def test_a_blocked_send_removes_the_uploads_that_match_and_no_other(server, owner, alice, bob, word):
    owner.set_privacy(("regex", PATTERN), mode="block")
    leak, clean = alice.upload(word.encode(), filename=word).blob_id, alice.upload(b"Clean").blob_id
    answers = []
    for _ in range(2):
        with refused("PRIVACY_BLOCKED", f"{leak} is removed") as refusal:
            alice.send("bob", attachment_ids=[leak, clean], request_id="once")
        answers.append(refusal.value.to_wire())
        assert traces_of(word, server) == []
    assert answers[0] == answers[1]
    with refused("PRIVACY_BLOCKED", "was removed"):
        alice.send("bob", attachment_ids=[leak])
    assert bob.get(alice.send("bob", attachment_ids=[clean])).attachment_ids == [clean]


def test_a_send_that_is_refused_for_another_file_or_for_its_size_leaves_no_match(server, owner, alice, word):
    with refused("PRIVACY_BLOCKED", "inspected"):
        alice.send(attachment_ids=[alice.upload(word.encode()).blob_id, alice.upload(b"\xff").blob_id])
    owner.set_privacy(("regex", PATTERN), ("literal", "!"))
    with refused("RESOURCE_LIMIT"):
        alice.send(body={"text": "", "options": ["! " * 500]}, attachment_ids=[alice.upload(word.encode()).blob_id])
    assert traces_of(word, server) == []


def test_a_send_that_is_refused_before_the_rules_leaves_no_match_and_can_be_mended(server, owner, alice, bob, word):
    leak, clean = alice.upload(f"KEY={word}".encode(), filename=word).blob_id, alice.upload(b"Clean").blob_id
    with refused("NOT_FOUND", "nobody"):
        alice.send("bbo", attachment_ids=[leak, clean])
    assert traces_of(word, server) == []
    copy, same = bob.get(alice.send("bob", attachment_ids=[leak, clean])).attachment_ids
    assert (bob.download(copy), same) == (b"KEY=[REDACTED]", clean)


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_a_late_result_a_reused_key_and_a_stale_publication_leave_no_match(server, owner, alice, bob, word, mode):
    owner.set_privacy(("regex", PATTERN), mode=mode)
    task = bob.send("alice", kind="task")
    alice.complete(task, result="Done")
    alice.send(request_id="once")
    alice.publish(0, {"a.md": "First"})
    result, attachment, note = (alice.upload(word.encode()).blob_id for _ in range(3))
    with refused("OBLIGATION_CLOSED"):
        alice.complete(task, result_ref=result)
    with refused("IDEMPOTENCY_CONFLICT"):
        alice.send(request_id="once", attachment_ids=[attachment])
    with refused("REVISION_CONFLICT"):
        alice.publish(0, items=[{"path": "b.md", "blob_id": note}], merge=False)
    assert traces_of(word, server) == []
    with refused("PRIVACY_BLOCKED", "was removed"):
        alice.publish(1, items=[{"path": "b.md", "blob_id": note}])


def test_a_refused_write_leaves_the_uploads_of_others_alone(alice, bob, word):
    theirs = bob.upload(word.encode()).blob_id
    with refused("NOT_FOUND"):
        alice.send(attachment_ids=[theirs])
    assert bob.download(theirs) == word.encode()


def test_an_upload_that_is_refused_as_uninspectable_is_removed_unless_it_is_in_use(server, owner, alice):
    earlier, word = alice.upload(b"\xff").blob_id, marker()
    alice.send(attachment_ids=[earlier])
    owner.set_privacy(("regex", PATTERN))
    binary = alice.upload(b"\xff" + word.encode()).blob_id
    with refused("PRIVACY_BLOCKED", f"{binary} is removed"):
        alice.send(attachment_ids=[earlier, binary])
    assert (traces_of(word, server), alice.download(earlier), notices(owner)) == ([], b"\xff", [])


def test_a_blocked_publication_names_the_notes_to_mend(server, alice, word):
    with refused("PRIVACY_BLOCKED") as refusal:
        alice.publish(0, {"clean.md": "Clean", "db.md": word, f"{word}.md": "Clean"})
    assert "(see 'db.md', '[REDACTED].md')" in refusal.value.message
    assert traces_of(word, server) == []


def test_a_result_is_bound_to_the_copy_and_can_be_bound_again(server, alice, bob, word):
    leak = bob.upload(f"Used {word}".encode(), filename=word).blob_id
    first, second = (bob.complete(alice.send("bob", kind="task"), result_ref=leak).result for _ in range(2))
    assert first == second
    assert alice.download(first.blob_id) == b"Used [REDACTED]"
    assert traces_of(word, server) == []


@pytest.mark.parametrize("holder", ["mail", "note"])
def test_an_original_that_is_in_use_stays_and_the_owner_is_told_once(server, owner, alice, bob, holder):
    word = marker()
    leak = alice.upload(word.encode()).blob_id
    alice.send(attachment_ids=[leak]) if holder == "mail" else alice.publish(0, items=[{"path": "a", "blob_id": leak}])
    owner.set_privacy(("regex", PATTERN))
    sent = alice.send("bob", attachment_ids=[leak])
    owner.set_privacy(("regex", PATTERN), mode="block")
    with refused("PRIVACY_BLOCKED", f"{leak} stays"):
        alice.send("bob", attachment_ids=[leak])

    assert (bob.download(bob.get(sent).attachment_ids[0]), alice.download(leak)) == (b"[REDACTED]", word.encode())
    assert notices(owner) == [leak]
    assert leak in owner.call("erase", message_id=sent.message_id, reason="A leak").note
    owner.call("erase", blob_id=leak, reason="A leak")
    assert traces_of(word, server) == []


def test_a_granted_upload_stays_its_uploaders_as_the_copy(server, owner, alice, bob, word):
    leak = alice.upload(word.encode()).blob_id
    granted = owner.token_for(bob, ["message.send", "blob.reference"], blob_reference_ids=[leak])
    for _ in range(2):
        granted.send("owner", attachment_ids=[leak])
    assert (alice.download(leak), traces_of(word, server), notices(owner)) == (b"[REDACTED]", [], [])


def test_sends_that_share_an_upload_all_get_the_copy(server, owner, alice, bob, word):
    leak = alice.upload(word.encode(), filename=word).blob_id
    with ThreadPoolExecutor(6) as pool:
        sent = list(pool.map(lambda _: alice.send("bob", attachment_ids=[leak, leak]), range(6)))
    assert {bob.download(blob_id) for each in sent for blob_id in bob.get(each).attachment_ids} == {b"[REDACTED]"}
    assert (traces_of(word, server), notices(owner)) == ([], [])


@pytest.mark.parametrize(
    "items",
    [
        lambda _agent, word: [{"path": "db.md", "text": word}],
        lambda agent, word: [{"path": "db.md", "blob_id": agent.upload(word.encode()).blob_id}],
        lambda _agent, word: [{"path": word, "text": "Named twice"}] * 2,
    ],
)
def test_a_blocked_publication_leaves_neither_its_manifest_nor_its_matching_files(server, alice, word, items):
    manifest = alice.upload(json.dumps({"items": items(alice, word)}).encode()).blob_id
    for _ in range(2):
        with refused("PRIVACY_BLOCKED", f"{manifest} is removed"):
            alice.publish(0, manifest_blob_id=manifest, request_id="once")
    assert traces_of(word, server) == []


@pytest.mark.parametrize("transport", ["http"])
@pytest.mark.slow
def test_redacting_names_leaves_no_old_row_in_any_page_and_rewrites_no_database(sqlite_only, server, alice, word):
    chance, place = random.Random(1), Place.of(server)
    words = [marker() for _ in range(40)]
    uploads = [alice.upload(b"Clean", filename=each + "x" * chance.randrange(900)).blob_id for each in words]
    rewrites = place.sql("PRAGMA schema_version")
    for blob_id in chance.sample(uploads, len(uploads)):
        alice.send(attachment_ids=[blob_id])
    assert place.sql("PRAGMA schema_version") == rewrites
    held = b"".join(path.read_bytes() for path in server.folder.path.glob("waypost.db*"))
    assert [each for each in words if each.encode() in held] == []


def test_a_backup_holds_up_neither_a_redacted_send_nor_the_others(sqlite_only, start_server):
    server, word = start_server(), marker()
    owner = Owner(server)
    alice, bob = owner.add("alice"), owner.add("bob")
    owner.set_privacy(("regex", PATTERN))
    leak = alice.upload(b"Clean", filename=word).blob_id
    with closing(Place.of(server).connect()) as long_read, ThreadPoolExecutor(1) as pool:
        long_read.execute("BEGIN")
        long_read.execute("SELECT count(*) FROM blobs").fetchall()
        redacted, served_meanwhile = pool.submit(alice.send, attachment_ids=[leak]), 0
        while not redacted.done():
            served_meanwhile += bool(bob.send())
        assert redacted.result().submission_state == "committed"
        assert served_meanwhile > 1
        assert "not yet off the disk" in Place.of(server).refuses("check")
    server.restart()
    wait_until(lambda: not traces_of(word, server))
