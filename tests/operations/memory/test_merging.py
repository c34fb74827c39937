import json
import random

import pytest

from tests.support.timing import at_once
from tests.support.wire import refused
from waypost.contract.errors import WaypostError


@pytest.fixture
def team(owner, alice, bob):
    """alice's Collection at revision 1, which bob writes to as well. It gives the field that names it."""
    alice.publish(0, {"a": "A", "b": "B"})
    owner.call("collection.share", collection_id=alice.collection_id, actor_ids=["bob"], write=True)
    return {"collection_id": alice.collection_id}


def id_of(agent, path):
    return agent.memory(path=path).items[0].item_id


def test_writers_of_different_notes_do_not_conflict(owner, alice, bob, team):
    writers = {name: alice if name < "f" else bob for name in "cdefgh"}
    outcomes = at_once(
        *(lambda name=name: writers[name].publish(1, {name: name}, merge=True, **team) for name in writers)
    )
    assert sorted((each.revision, "merged" in each) for each in outcomes) == [(n, n > 2) for n in range(2, 8)]
    assert alice.notes() == {"a": "A", "b": "B"} | {name: name for name in writers}


@pytest.mark.parametrize("change", ["written", "deleted", "moved away", "changed back", "created"])
def test_a_merge_conflicts_on_a_note_that_changed_and_revives_nothing(owner, alice, bob, team, change):
    path = "new" if change == "created" else "a"
    if change == "deleted":
        alice.publish(1, delete_paths=["a"])
    elif change == "moved away":
        alice.publish(1, items=[{"item_id": id_of(alice, "a"), "path": "c", "text": "A"}])
    else:
        alice.publish(1, {path: "Newer"})
    if change == "changed back":
        alice.publish(2, {"a": "A"})
    before = alice.memory(include_tombstones=True), owner.inspect("blobs")
    with refused("REVISION_CONFLICT", "`items.1`") as refusal:
        bob.publish(1, {"b": "B2", path: "Stale"}, merge=True, **team)
    assert refusal.value.details["current_revision"] == before[0].revision
    with refused("REVISION_CONFLICT", "`delete_paths.0`"):
        bob.publish(1, delete_paths=[path], merge=True, **team)
    assert (alice.memory(include_tombstones=True), owner.inspect("blobs")) == before


@pytest.mark.parametrize("merge", [None, True])
def test_a_write_by_id_a_snapshot_and_a_future_revision_are_never_merged(alice, team, merge):
    alice.publish(1, {"a": "A2"})
    by_id = [{"item_id": id_of(alice, "b"), "path": "b", "text": "B2"}]
    for fields in (
        {"items": by_id},
        {"delete_ids": [id_of(alice, "b")]},
        {"notes": {"b": "B2"}, "mode": "snapshot", "allow_deletes": True},
        {"manifest_blob_id": alice.upload(json.dumps({"items": by_id}).encode()).blob_id},
    ):
        with refused("REVISION_CONFLICT"):
            alice.publish(1, merge=merge, **fields)
    with refused("REVISION_CONFLICT"):
        alice.publish(3, {"b": "B2"}, merge=merge)


@pytest.mark.slow
def test_a_publication_that_is_written_in_steps_merges_too(alice, team):
    alice.publish(1, {"a": "A2"})
    blob_id = alice.upload(b"Many").blob_id

    def publish(*paths):
        items = [{"path": path, "blob_id": blob_id} for path in [*map(str, range(1001)), *paths]]
        return alice.publish(
            1, manifest_blob_id=alice.upload(json.dumps({"items": items}).encode()).blob_id, merge=True
        )

    with refused("REVISION_CONFLICT", "`items.1001`"):
        publish("a")
    assert (publish("b").revision, alice.memory().active_items) == (3, 1003)


def test_a_note_is_deleted_by_its_path(alice, team):
    with refused("NOT_FOUND", "'typo'"):
        alice.publish(1, delete_paths=["a", "typo"])
    for fields in ({"notes": {"a": "A2"}}, {"notes": {}, "mode": "snapshot"}):
        with refused("INVALID_ARGUMENT"):
            alice.publish(1, delete_paths=["a"], **fields)
    assert alice.publish(1, {"c": "C"}, delete_paths=["a", "a"]).changed
    assert (alice.notes(), alice.notes(revision=1)) == ({"b": "B", "c": "C"}, {"a": "A", "b": "B"})
    assert not alice.publish(2, delete_paths=["a"]).changed


def test_each_revision_and_note_shows_its_author(owner, alice, bob, team):
    bob.publish(1, {"b": "B2", "c": "C"}, **team)
    alice.publish(2, delete_paths=["c"])
    page = bob.memory(include_tombstones=True, **team)
    assert {item.path: item.author for item in page.items} == {"a": "alice", "b": "bob", "c": "alice"}
    assert (page.author, alice.memory(revision=2).author) == ("alice", "bob")
    assert owner.call("collection.read", revision=2, **team).author_id == bob.actor_id
    [difference] = alice.call("memory.compare", from_revision=1, to_revision=3, **team).items
    assert (difference.before.author, difference.after.author) == ("alice", "bob")


def test_of_racing_appends_to_one_note_one_is_saved_and_the_others_conflict(alice, bob, team):
    def append(agent, line, revision=1):
        return agent.publish(revision, items=[{"path": "a", "append": line}], merge=True, **team)

    outcomes = at_once(*(lambda n=n: append(bob if n % 2 else alice, str(n)) for n in range(5)))
    [winner] = [n for n, outcome in enumerate(outcomes) if not isinstance(outcome, WaypostError)]
    assert [getattr(each, "code", None) for each in outcomes].count("REVISION_CONFLICT") == 4
    assert alice.notes()["a"] == f"A{winner}"


def test_merging_is_the_default_over_mcp_alone(alice, team):
    alice.publish(1, {"a": "A2"})
    for agent, merge in ((alice.over("http"), None), (alice.over("mcp"), False)):
        with refused("REVISION_CONFLICT"):
            agent.publish(1, {"b": "B2"}, merge=merge)
    assert alice.over("mcp").publish(1, {"b": "B2"}).merged


@pytest.mark.parametrize("transport", ["http"])
@pytest.mark.parametrize("seed", range(2))
def test_a_merge_is_saved_exactly_when_none_of_its_notes_has_changed(alice, seed):
    chance, head = random.Random(seed), 0
    notes, changed_in = {}, {}
    for step in range(40):
        base, paths = chance.randint(max(head - 3, 0), head), chance.sample("abcdef", 2)
        deleted = [path for path in paths if path in notes and chance.random() < 0.3]
        appended = [path for path in paths if path not in deleted]
        fields = {"items": [{"path": path, "append": f"{step} "} for path in appended], "delete_paths": deleted}
        if any(changed_in.get(path, 0) > base for path in paths):
            with refused("REVISION_CONFLICT"):
                alice.publish(base, merge=True, **fields)
            continue
        head += 1
        assert alice.publish(base, merge=True, **fields).revision == head
        changed_in |= dict.fromkeys(paths, head)
        notes |= {path: f"{notes.get(path, '')}{step} " for path in appended}
        notes = {path: text for path, text in notes.items() if path not in deleted}
    assert alice.notes() == notes


@pytest.mark.parametrize("transport", ["model"])
def test_a_model_edits_a_shared_note_by_names_alone_and_with_fillers(alice, bob, team):
    unused = {"text": "", "blob_id": "", "append": "", "old_text": "", "new_text": ""}
    page = bob.memory(collection_id="alice", path="a", include_text=True)
    assert (page.items[0].text, page.items[0].author) == ("A", "alice")
    alice.publish(1, {"c": "C"})
    items = [unused | {"path": "a", "append": "!"}, unused | {"path": "b", "old_text": "B"}]
    assert bob.publish(page.revision, collection_id="alice", items=items, delete_paths=[""]).merged
    assert alice.notes() == {"a": "A!", "b": "", "c": "C"}
