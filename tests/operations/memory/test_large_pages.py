"""A page is limited in bytes as well as in items, and paging still gives every item once."""

import io
import json
import zipfile

import pytest

from tests.support.cast import every

LARGE = {"filler": "x" * 400_000}


@pytest.fixture
def transport():
    """A tool's answer is cut shorter still."""
    return "http"


def test_memory_with_large_metadata_comes_in_short_pages_and_exports_whole(alice):
    paths = [f"{number}.md" for number in range(5)]
    for revision, path in enumerate(paths):
        alice.publish(revision, items=[{"path": path, "text": path, "metadata": LARGE}])

    def compare(**fields):
        return alice.call("memory.compare", collection_id=alice.collection_id, from_revision=0, to_revision=5, **fields)

    assert [(len(page.items), page.has_more) for page in (alice.memory(), compare())] == [(2, True), (2, True)]
    assert [(item.path, item.metadata) for item in every(alice.memory)] == [(path, LARGE) for path in paths]
    assert [difference.after.path for difference in every(compare)] == paths

    alice.publish(5, delete_ids=[alice.memory().items[0].item_id])
    export = alice.request("GET", f"/v0/memory/collections/{alice.collection_id}/export")
    with zipfile.ZipFile(io.BytesIO(export.content)) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        assert [archive.read(name).decode() for name in archive.namelist()[1:]] == paths[1:]
    listed = [(item["path"], item["metadata"]) for item in manifest["tombstones"] + manifest["items"]]
    assert listed == [(path, LARGE) for path in paths]


def test_the_owners_lists_of_large_messages_come_in_short_pages(owner, alice):
    sent = [alice.send(text=f"Report {number}", metadata=LARGE) for number in range(3)]
    for kind in ("inbox", "messages", "threads"):
        page = owner.call("inspect", kind=kind)
        rest = owner.call("inspect", kind=kind, cursor=page.next_cursor)
        assert (len(page.items), page.has_more, rest.has_more) == (2, True, False)
        assert [row.thread_id for row in page.items + rest.items] == [each.thread_id for each in reversed(sent)]


def test_a_collection_too_large_for_one_step_is_published_and_emptied(alice):
    blob_id = alice.upload(b"A note").blob_id
    notes = [{"path": f"{number}.md", "blob_id": blob_id} for number in range(1100)]
    alice.publish(0, manifest_blob_id=alice.upload(json.dumps({"items": notes}).encode()).blob_id)
    assert alice.publish(1, items=[], mode="snapshot").revision == 2
    assert len(list(every(alice.memory, revision=1, limit=100))) == 1100
    emptied = alice.memory()
    assert (emptied.items, emptied.active_items, emptied.tombstones) == ([], 0, 1100)
