import base64
import hashlib
import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cast import MAIL_SCOPES
from tests.support.timing import at_once
from tests.support.wire import refused

BYTES = random.Random(1).randbytes(70_000)


def test_an_upload_is_announced_sent_and_sealed(alice):
    prepared = alice.prepare(BYTES, filename="a.bin", content_type="image/png")
    assert prepared.required_headers == {"content-type": "image/png"}
    assert timedelta(hours=23) < datetime.fromisoformat(prepared.expires_at) - datetime.now(UTC) <= timedelta(hours=24)
    assert alice.put(prepared, BYTES) == {"upload_id": prepared.upload_id, "already_uploaded": False}
    assert alice.put(prepared, BYTES).already_uploaded
    digest = hashlib.sha256(BYTES).hexdigest()
    facts = {"blob_id": prepared.blob_id, "size_bytes": len(BYTES), "content_type": "image/png", "sha256": digest}
    assert alice.call("blob.commit", upload_id=prepared.upload_id) == facts | {"submission_state": "committed"}
    info = alice.call("blob.get", blob_id=prepared.blob_id)
    assert (facts | {"filename": "a.bin", "requires_authorization": True}).items() <= vars(info).items()
    assert alice.request("GET", info.download_url.removeprefix(alice.url)).content == BYTES


def test_zero_bytes_is_a_valid_file(alice, bob):
    blob_id = alice.upload(b"").blob_id
    alice.send("bob", attachment_ids=[blob_id])
    assert (bob.download(blob_id), bob.call("blob.get", blob_id=blob_id, offset=0).text) == (b"", "")


def test_wrong_bytes_are_refused_and_the_right_ones_can_still_be_sent(alice):
    prepared = alice.prepare(b"right")
    for code, content, headers in [
        ("CHECKSUM_MISMATCH", b"wrong", None),
        ("INVALID_BLOB", b"right!", None),
        ("INVALID_BLOB", b"righ", None),
        ("INVALID_BLOB", iter([b"right", b"!"]), None),
        ("INVALID_BLOB", iter([b"righ"]), None),
        ("INVALID_BLOB", b"right", {"content-type": "text/html"}),
    ]:
        with refused(code):
            alice.put(prepared, content, headers)
        with refused("BLOB_NOT_SEALED"):
            alice.call("blob.commit", upload_id=prepared.upload_id, request_id="k")
    alice.put(prepared, iter([b"ri", b"ght"]))
    assert alice.download(alice.call("blob.commit", upload_id=prepared.upload_id, request_id="k").blob_id) == b"right"


def test_stored_bytes_are_never_overwritten(alice):
    prepared = alice.prepare(BYTES)
    outcomes = at_once(*[lambda: alice.put(prepared, BYTES)] * 4)
    assert sorted(each.already_uploaded for each in outcomes) == [False, True, True, True]
    with refused("UPLOAD_CONTENT_CONFLICT"):
        alice.put(prepared, BYTES[::-1])
    alice.call("blob.commit", upload_id=prepared.upload_id)
    with refused("UPLOAD_SEALED"):
        alice.put(prepared, BYTES[::-1])
    assert alice.download(prepared.blob_id) == BYTES


@pytest.mark.parametrize("uploaded", [False, True])
def test_only_sealed_bytes_can_be_referred_to(owner, alice, uploaded):
    prepared = alice.prepare(b"{}")
    if uploaded:
        alice.put(prepared, b"{}")
    blob_id = prepared.blob_id
    for use in (
        lambda: alice.send(attachment_ids=[blob_id]),
        lambda: alice.publish(0, items=[{"path": "a", "blob_id": blob_id}]),
        lambda: alice.publish(0, manifest_blob_id=blob_id),
        lambda: alice.call("blob.get", blob_id=blob_id),
        lambda: alice.download(blob_id),
    ):
        with refused("BLOB_NOT_SEALED"):
            use()
    with refused("NOT_FOUND"):
        owner.token_for(alice, blob_reference_ids=[blob_id])
    assert owner.inspect("blobs") == owner.inspect("feed") == []


def test_an_upload_is_its_uploaders_alone(alice, bob):
    prepared = alice.prepare(b"A")
    with refused("NOT_FOUND"):
        bob.put(prepared, b"A")
    alice.put(prepared, b"A")
    with refused("NOT_FOUND"):
        bob.call("blob.commit", upload_id=prepared.upload_id)


def test_a_file_is_read_by_its_owner_and_through_a_readable_message(owner, alice, bob):
    blob_id, observer, carol = alice.upload(b"A").blob_id, owner.observer(), owner.add("carol")
    for agent in (bob, observer):
        with refused("NOT_FOUND"):
            agent.download(blob_id)
    alice.send("bob", attachment_ids=[blob_id])
    assert bob.download(blob_id) == observer.download(blob_id) == b"A"
    for agent in (carol, owner.token_for(bob, ["message.send"])):
        with refused("NOT_FOUND"):
            agent.call("blob.get", blob_id=blob_id)


def test_a_file_is_read_through_a_collections_old_revisions_too(owner, alice, bob):
    alice.publish(0, {"a.md": "First"})
    [item] = alice.memory().items
    alice.publish(1, {"a.md": "Second"})
    alice.publish(2, delete_ids=[item.item_id])
    reader = owner.token_for(bob, ["memory.read"], memory_read_collection_ids=[alice.collection_id])
    assert reader.download(item.blob_id) == b"First"
    assert reader.download(alice.memory(include_tombstones=True).items[0].blob_id) == b"Second"
    for agent in (bob, owner.observer()):
        with refused("NOT_FOUND"):
            agent.download(item.blob_id)


def test_reading_a_file_gives_no_right_to_attach_it_again(owner, alice, bob):
    blob_id = alice.upload(b"A").blob_id
    alice.send("bob", attachment_ids=[blob_id])
    scope_alone = owner.token_for(bob, [*MAIL_SCOPES, "blob.reference"])
    grant_alone = owner.token_for(bob, blob_reference_ids=[blob_id])
    for agent in (bob, scope_alone, grant_alone):
        with refused("FORBIDDEN"):
            agent.send(attachment_ids=[blob_id])
    with refused("FORBIDDEN"):
        bob.publish(0, items=[{"path": "a", "blob_id": blob_id}])
    both = owner.token_for(bob, [*MAIL_SCOPES, "blob.reference"], blob_reference_ids=[blob_id])
    assert bob.get(both.send(attachment_ids=[blob_id])).attachment_ids == [blob_id]


def test_small_files_are_stored_in_the_same_call(alice, bob):
    files = [
        {"filename": "a.txt", "text": "一\r\n"},
        {"filename": "b.png", "base64": base64.encodebytes(BYTES[:99]).decode()},
        {"filename": "a.txt", "text": "一\r\n", "content_type": "text/markdown"},
    ]
    stored = bob.open(alice.send("bob", attachments=files)).attachments
    assert [file.content_type for file in stored] == ["text/plain; charset=utf-8", "image/png", "text/markdown"]
    assert [bob.download(file.blob_id) for file in stored] == ["一\r\n".encode(), BYTES[:99], "一\r\n".encode()]


@pytest.mark.parametrize("content", [{}, {"text": "A", "base64": "QQ=="}, {"base64": "not base64!"}, {"base64": "字"}])
def test_one_bad_inline_file_stores_nothing(owner, alice, content):
    with refused("INVALID_ARGUMENT", "base64"):
        alice.send(attachments=[{"filename": "good", "text": "A"}, {"filename": "bad"} | content])
    assert owner.inspect("blobs") == []


def test_text_comes_in_parts_that_split_no_character(alice):
    text = "\ufeff" + "a设😀" * 7000
    blob_id, parts, offset = alice.upload(text.encode()).blob_id, [], 0
    while offset is not None:
        part = alice.call("blob.get", blob_id=blob_id, offset=offset)
        parts.append(part.text)
        offset = part.next_offset
    assert ("".join(parts), len(parts)) == (text, 3)
    with refused("INVALID_ARGUMENT", "next_offset"):
        alice.call("blob.get", blob_id=blob_id, offset=1)


LOG = "PS> 构建 😀 failed\r\n" * 700


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (f"\ufeff{LOG}".encode("utf-16-le"), LOG),
        (f"\ufeff{LOG}".encode("utf-16-be"), LOG),
        (f"\ufeff{LOG}".encode("utf-16-le") + b"!", f"{LOG}\ufffd"),
        (b"caf\xe9 \x80" + LOG.encode() + b"\xe6\x9e", f"caf\ufffd \ufffd{LOG}\ufffd"),
    ],
    ids=["PowerShell", "big-endian", "cut short", "stray bytes"],
)
def test_utf16_and_a_log_with_stray_bytes_read_as_text(alice, content, text):
    blob_id = alice.upload(content).blob_id
    for reader, length in ((alice, None), (alice, 4001), (alice.over("model"), None)):
        parts = [reader.call("blob.get", blob_id=blob_id, offset=0, length=length)]
        while parts[-1].next_offset:
            parts.append(reader.call("blob.get", blob_id=blob_id, offset=parts[-1].next_offset, length=length))
        assert "".join(part.text for part in parts) == text
        assert ["has_stray_bytes" in part for part in parts] == ["\ufffd" in part.text for part in parts]


def test_the_owner_previews_what_a_model_reads_as_text(owner, alice):
    def preview(content):
        return owner.call("blob.preview", blob_id=alice.upload(content).blob_id)

    assert preview("错误 at line 3\r\n".encode("utf-16")).text == "错误 at line 3\r\n"
    assert (preview(b"caf\xe9 noir").text, preview(BYTES).text) == ("caf\ufffd noir", None)
    for encoding in ("utf-8-sig", "utf-16"):
        long = preview(("🎉" * 100_000).encode(encoding))
        assert (long.truncated, set(long.text)) == (True, {"🎉"})
