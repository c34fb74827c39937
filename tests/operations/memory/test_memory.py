import io
import json
import zipfile

import pytest

from tests.support.cast import every
from tests.support.timing import at_once
from tests.support.wire import refused
from waypost.contract.errors import WaypostError


def ids_by_path(agent, **fields):
    return {item.path: item.item_id for item in every(agent.memory, **fields)}


def manifest(agent, content):
    return agent.upload(content if isinstance(content, bytes) else json.dumps(content).encode()).blob_id


def test_revision_0_is_the_empty_collection(alice):
    page = alice.memory()
    assert (page.revision, page.items, page.active_items, page.tombstones, page.has_more) == (0, [], 0, 0, False)
    assert (page.collection_id, page.source_actor_id, page.scope) == (alice.collection_id, alice.actor_id, "memory")
    with refused("NOT_FOUND"):
        alice.memory(revision=1)


def test_one_note_is_edited_by_its_path_in_one_read_and_one_write(alice):
    alice.publish(0, {"笔记/todo list.md": "- a\n", "other.md": "Other"})
    page = alice.memory(path="笔记/todo list.md", include_text=True)
    [note] = page.items
    assert alice.publish(page.revision, {note.path: note.text + "- b\n"}) == {
        "submission_state": "committed",
        "collection_id": alice.collection_id,
        "revision": 2,
        "changed": True,
        "manifest_blob_id": None,
    }
    assert alice.notes() == {note.path: "- a\n- b\n", "other.md": "Other"}
    assert ids_by_path(alice)[note.path] == note.item_id
    assert "text" not in alice.memory().items[0]


def test_the_same_bytes_paths_and_metadata_make_no_revision(alice):
    alice.publish(0, items=[{"path": "a", "text": "A", "metadata": {"x": 1, "y": 2}}])
    same = [{"path": "a", "blob_id": alice.upload(b"A").blob_id, "metadata": {"y": 2, "x": 1}}]
    for fields in ({"items": same}, {"items": same, "mode": "snapshot"}, {"delete_ids": ["unknown"]}, {}):
        published = alice.publish(1, **fields)
        assert (published.changed, published.revision) == (False, 1)
    assert len(alice.feed().items) == 1


def test_a_snapshot_leaves_tombstones_that_keep_blob_and_path(alice):
    alice.publish(0, {"a": "A", "b": "B"})
    [before] = alice.memory(path="a").items
    alice.publish(1, {"b": "B"}, mode="snapshot", allow_deletes=True)
    page = alice.memory(include_tombstones=True)
    assert (page.active_items, page.tombstones) == (1, 1)
    assert vars(before) | {"deleted_in_revision": 2} in page.items
    assert (alice.notes(), alice.notes(revision=1)) == ({"b": "B"}, {"a": "A", "b": "B"})
    with refused("INVALID_ARGUMENT", "delete_ids"):
        alice.publish(2, {}, mode="snapshot", delete_ids=[before.item_id])


def test_over_mcp_a_snapshot_deletes_only_when_allowed(alice):
    alice.publish(0, {"a": "A"}, mode="snapshot")
    for allow_deletes in (None, False):
        with refused("INVALID_ARGUMENT", "allow_deletes"):
            alice.over("mcp").publish(1, {"b": "B"}, mode="snapshot", allow_deletes=allow_deletes)
    alice.over("http").publish(1, {"b": "B"}, mode="snapshot")
    assert alice.notes() == {"b": "B"}


def test_a_conflict_has_no_side_effect_and_a_stale_writer_revives_nothing(owner, alice):
    alice.publish(0, {"a": "A"})
    item_id = ids_by_path(alice)["a"]
    alice.publish(1, delete_ids=[item_id])
    before = owner.inspect("feed"), owner.inspect("blobs"), alice.memory(include_tombstones=True)
    for stale in (0, 1, 3):
        with refused("REVISION_CONFLICT") as refusal:
            alice.publish(stale, items=[{"item_id": item_id, "path": "a", "text": "Revived"}])
        assert refusal.value.details["current_revision"] == 2
    assert (owner.inspect("feed"), owner.inspect("blobs"), alice.memory(include_tombstones=True)) == before


def test_racing_writers_give_one_revision_and_conflicts(owner, alice):
    outcomes = at_once(*(lambda name=name: alice.publish(0, {name: name}, merge=False) for name in "abcdef"))
    [winner] = [name for name, outcome in zip("abcdef", outcomes, strict=True) if not isinstance(outcome, WaypostError)]
    assert [getattr(each, "code", None) for each in outcomes].count("REVISION_CONFLICT") == 5
    assert (alice.notes(), alice.memory().revision, len(owner.inspect("blobs"))) == ({winner: winner}, 1, 1)
    assert owner.inspect("submissions", state="pending") == []


@pytest.mark.parametrize(
    "path", ["/a", "a/", "a//b", "./a", "a/../b", "..", "a\\b", "c:a", "a\n", "a\x85", "", "长" * 342]
)
def test_one_bad_path_refuses_all(alice, path):
    with refused("INVALID_ARGUMENT", "path"):
        alice.publish(0, {"good": "A", path: "B"})
    assert alice.memory().revision == 0


def test_paths_are_unique_among_live_items(alice):
    def item(item_id, path):
        return {"item_id": item_id, "path": path, "text": item_id}

    alice.publish(0, items=[item("one", "a"), item("two", "b")])
    for clash in ([item("three", "a")], [item("x", "c"), item("y", "c")], [item("x", "c"), item("x", "d")]):
        with refused("INVALID_ARGUMENT"):
            alice.publish(1, items=clash)
    alice.publish(1, items=[item("one", "b"), item("two", "a")])
    alice.publish(2, items=[item("three", "a")], delete_ids=["two"])
    assert alice.notes() == {"b": "one", "a": "three"}


def test_a_cursor_stays_on_its_revision_in_the_order_of_ids(alice):
    alice.publish(
        0, items=[{"item_id": item_id, "path": item_id, "text": "Old"} for item_id in ("b", "_", "B", "a-", "1")]
    )
    first = alice.memory(limit=2)
    alice.publish(1, {"b": "New", "c": "New"})
    rest = alice.memory(cursor=first.next_cursor, include_text=True)
    assert [item.item_id for item in first.items + rest.items] == ["1", "B", "_", "a-", "b"]
    assert (rest.revision, rest.items[-1].text) == (1, "Old")
    with refused("CURSOR_SCOPE_CHANGED"):
        alice.memory(cursor=first.next_cursor, revision=2)


def test_a_manifest_stands_in_for_more_changes_than_fit_inline(alice):
    blob_id = alice.upload(b"A").blob_id
    items = [{"item_id": f"i{n}", "path": f"p{n}", "blob_id": blob_id} for n in range(501)]
    for too_many in ({"items": items}, {"items": items[:500], "delete_ids": ["x"]}):
        with refused("RESOURCE_LIMIT"):
            alice.publish(0, **too_many)
    manifest_id = manifest(alice, {"items": items, "delete_ids": []})
    assert alice.publish(0, manifest_blob_id=manifest_id).manifest_blob_id == manifest_id
    assert (alice.memory().active_items, alice.memory().manifest_blob_id) == (501, manifest_id)
    with refused("INVALID_ARGUMENT", "not both"):
        alice.publish(1, {"a": "A"}, manifest_blob_id=manifest_id)


@pytest.mark.parametrize("content", [b"{", b"", b"[]", b'{"items": [{"path": "../a", "text": ""}]}', b'{"item": []}'])
def test_a_bad_manifest_is_recorded_as_failed(alice, content):
    with refused("INVALID_ARGUMENT"):
        alice.publish(0, manifest_blob_id=manifest(alice, content), request_id="k")
    assert alice.call("submission.status", operation="memory.publish", request_id="k").submission_state == "failed"
    assert alice.memory().revision == 0


def test_a_text_that_cannot_come_whole_is_left_out_with_the_reason(alice):
    binary, large = alice.upload(b"\xff\xfe").blob_id, alice.upload(b"x" * (2 << 20)).blob_id
    alice.publish(0, items=[{"path": "binary", "blob_id": binary}, {"path": "large", "blob_id": large}])
    items = every(alice.memory, include_text=True)
    assert [("text" in item, "text_omitted" in item) for item in items] == [(False, True)] * 2


def test_anothers_collection_needs_both_the_scope_and_a_grant(owner, alice, bob):
    target, scopes = {"collection_id": alice.collection_id}, ["memory.read", "memory.write", "blob.write"]
    reader = owner.token_for(bob, scopes, memory_read_collection_ids=[alice.collection_id])
    writer = owner.token_for(bob, scopes, memory_write_collection_ids=[alice.collection_id])
    writer.publish(0, {"a": "A"}, **target)
    assert reader.notes(**target) == alice.notes() == {"a": "A"}
    no_scope = owner.token_for(bob, memory_read_collection_ids=[alice.collection_id])
    for agent in (bob, writer, no_scope, owner.observer()):
        with refused("FORBIDDEN"):
            agent.memory(**target)
        with refused("FORBIDDEN"):
            agent.call("memory.compare", from_revision=0, to_revision=1, **target)
        assert agent.request("GET", f"/v0/memory/collections/{alice.collection_id}/export").status_code == 403
    for agent in (bob, reader):
        with refused("FORBIDDEN"):
            agent.publish(1, {"a": "B"}, **target)


def test_an_export_is_a_zip_of_one_revision_with_no_credential(owner, alice):
    alice.publish(0, {"笔记/a b.md": "A", "manifest.json": ""})
    alice.publish(1, {"笔记/a b.md": "Newer"})
    answer = alice.request("GET", f"/v0/memory/collections/{alice.collection_id}/export?revision=1")
    owners = owner.request("GET", f"S/collections/{alice.collection_id}/export?revision=1")
    for content in (answer.content, owners.content):
        archive = zipfile.ZipFile(io.BytesIO(content))
        files = {name: archive.read(name).decode() for name in archive.namelist()}
        listing = files.pop("manifest.json")
        assert files == {"items/笔记/a b.md": "A", "items/manifest.json": ""}
        assert (json.loads(listing)["revision"], "wp_" in listing) == (1, False)


@pytest.mark.parametrize("mode", ["delta", "snapshot"])
def test_a_note_edited_by_path_keeps_its_metadata_until_it_is_given_an_empty_one(alice, mode):
    def after(text, **fields):
        alice.publish(alice.memory().revision, mode=mode, items=[{"path": "a", "text": text, **fields}])
        return alice.memory().items[0].metadata

    assert after("1", metadata={"tag": "x"}) == after("2") == after("3", metadata=None) == {"tag": "x"}
    assert not alice.publish(3, {"a": "3"}, mode=mode).changed
    assert after("3", metadata={}) == {}


def test_a_note_named_by_its_id_or_written_anew_after_a_deletion_takes_no_old_metadata(alice):
    alice.publish(0, items=[{"item_id": name, "path": name, "text": "1", "metadata": {"tag": "x"}} for name in "ab"])
    alice.publish(1, items=[{"item_id": "a", "path": "a", "text": "2"}], delete_ids=["b"])
    alice.publish(2, {"b": "2"})
    assert [item.metadata for item in alice.memory().items] == [{}, {}]


def test_clearing_metadata_is_no_retry_of_a_write_that_kept_it(alice):
    alice.publish(0, {"a": "1"}, request_id="k")
    with refused("IDEMPOTENCY_CONFLICT"):
        alice.publish(0, items=[{"path": "a", "text": "1", "metadata": {}}], request_id="k")
