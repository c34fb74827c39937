import pytest

from tests.support.cast import MAIL_SCOPES, every
from tests.support.timing import parked
from tests.support.wire import refused


@pytest.fixture
def notes(owner, alice):
    """A Collection of alice's, called Notes, with two notes."""
    made = owner.call("collection.create", source_actor_id=alice.actor_id, scope="project", display_name="Notes")
    alice.publish(0, {"a.md": "A", "b.md": "B"}, collection_id=made.collection_id)
    return made.collection_id


def share(owner, *who, **fields):
    return owner.call("collection.share", **{"collection_id": "Notes", "actor_ids": list(who)} | fields)


def unshare(owner, *who):
    return owner.call("collection.unshare", collection_id="Notes", actor_ids=list(who))


def rights(agent, collection_id):
    found = [each for each in agent.describe().memory_collections if each.collection_id == collection_id]
    return [(each.can_read, each.can_write) for each in found]


def revisions_in_feed(agent, **fields):
    return [item.resource_version for item in every(agent.feed, **fields) if item.item_type == "memory_revision"]


def test_a_share_lets_an_agent_read_and_only_with_write_also_write(owner, bob, notes):
    with refused("FORBIDDEN", "share"):
        bob.memory(collection_id=notes)
    assert share(owner, "bob").collection.shares == [{"actor_id": bob.actor_id, "can_write": False}]
    assert (rights(bob, notes), bob.notes(collection_id=notes)) == ([(True, False)], {"a.md": "A", "b.md": "B"})
    with refused("FORBIDDEN"):
        bob.publish(1, {"c.md": "C"}, collection_id=notes)
    share(owner, "@bob", write=True)
    assert bob.publish(1, {"c.md": "C"}, collection_id=notes).revision == 2
    share(owner, bob.actor_id)
    assert rights(bob, notes) == [(True, False)]


@pytest.mark.parametrize("ending", ["unshared", "left the group", "group removed"])
def test_taking_it_back_holds_at_once_for_reads_files_the_feed_and_cursors(owner, alice, bob, notes, ending):
    owner.call("group.create", handle="crew")
    share(owner, "crew", write=True)
    assert rights(bob, notes) == []
    start = bob.feed().next_cursor
    owner.call("group.change", group_id="crew", add=["bob"])
    bob.publish(1, {"a.md": "By bob"}, collection_id=notes)
    page, [item, _] = bob.memory(collection_id=notes, limit=1), bob.feed(cursor=start).items
    files = [note.blob_id for note in bob.memory(collection_id=notes).items]
    assert sorted(map(bob.download, files)) == [b"B", b"By bob"]

    if ending == "unshared":
        unshare(owner, "crew")
    elif ending == "left the group":
        owner.call("group.change", group_id="crew", remove=["bob"])
    else:
        owner.call("group.remove", group_id="crew")
        assert owner.call("collection.get", collection_id=notes).collection.shares == []

    with refused("FORBIDDEN"):
        bob.memory(collection_id=notes, limit=1, cursor=page.next_cursor)
    with refused("FORBIDDEN"):
        bob.call("memory.compare", collection_id=notes, from_revision=0, to_revision=1)
    with refused("FORBIDDEN"):
        bob.publish(2, {"c.md": "C"}, collection_id=notes)
    assert bob.request("GET", f"/v0/memory/collections/{notes}/export").status_code == 403
    for blob_id in files:
        with refused("NOT_FOUND"):
            bob.download(blob_id)
        with refused("NOT_FOUND"):
            bob.send("alice", attachment_ids=[blob_id])
    with refused("NOT_FOUND"):
        bob.call("receipt.ack", items=[{"item_id": item.item_id, "stage": "received"}])
    # Its mail goes on from the same cursor.
    alice.send("bob")
    assert [item.item_type for item in bob.feed(cursor=start).items] == ["message"]


def test_a_waiting_feed_wakes_for_a_share_and_for_a_revision_of_a_shared_collection(owner, alice, bob, notes):
    with parked(bob.feed) as waiting:
        share(owner, "team")
    with parked(bob.feed, cursor=waiting().next_cursor) as waiting:
        alice.publish(1, {"c.md": "C"}, collection_id=notes)
    assert [item.resource_version for item in waiting().items] == [2]


def test_a_share_gives_no_token_a_scope_and_names_those_that_lack_one(owner, bob, notes):
    dan, erin = owner.add("dan", preset="assistant"), owner.add("erin", preset="assistant")
    reader = owner.token_for(erin, [*MAIL_SCOPES, "memory.read"])
    owner.call("group.create", handle="crew", member_ids=["bob", "dan", "erin"])
    shared = share(owner, "crew", write=True)
    assert {shared.actors[each.actor_id].handle: each.scopes for each in shared.lacking} == {
        "dan": ["memory.read", "memory.write"],
        "erin": ["memory.write"],
    }
    assert (rights(dan, notes), revisions_in_feed(dan), rights(reader, notes)) == ([], [], [(True, False)])


def test_taking_a_share_back_names_those_who_have_another_way_in(owner, alice, bob, notes):
    share(owner, "team", write=True)
    assert share(owner, "bob").still_writing_ids == [bob.actor_id]
    left = unshare(owner, "team")
    assert (left.still_reading_ids, left.still_writing_ids) == ([bob.actor_id], [])
    assert unshare(owner, "alice").still_writing_ids == [alice.actor_id]
    assert unshare(owner, "bob").still_reading_ids == unshare(owner, "bob").still_reading_ids == []


def test_a_share_names_an_agent_or_a_group_of_the_space(owner, bob, outsider, notes):
    for stranger in ("nobody", "waypost", outsider.actor_id):
        with refused("NOT_FOUND", stranger):
            share(owner, "bob", stranger)
    with refused("INVALID_ARGUMENT", "own"):
        share(owner, "bob", "alice")
    with refused("NOT_FOUND"):
        share(owner, "bob", collection_id=outsider.collection_id)
    assert rights(bob, notes) == []


def test_a_reader_is_not_told_the_digest_of_an_erased_note(owner, alice, bob, notes):
    share(owner, "bob")
    owner.call("erase", blob_id=alice.memory(collection_id=notes, path="a.md").items[0].blob_id, reason="A secret")
    [seen_by_reader], [seen_by_writer] = (each.memory(collection_id=notes, path="a.md").items for each in (bob, alice))
    assert ("erased_sha256" in seen_by_reader, "erased_sha256" in seen_by_writer) == (False, True)


def test_privacy_rules_for_an_agent_screen_what_is_shared_with_it(owner, alice, bob, notes):
    owner.set_privacy(("literal", "hunter2"), all_agents=False, actor_ids=[bob.actor_id])
    share(owner, "team")
    with refused("PRIVACY_BLOCKED"):
        alice.publish(1, {"c.md": "hunter2"}, collection_id=notes)
    assert alice.publish(0, {"c.md": "hunter2"}).changed


@pytest.mark.parametrize("name", ["Notes 2", "团队/笔记 100%", "Café/read"])
def test_a_collection_is_found_by_its_name(owner, alice, name):
    made = owner.call("collection.create", source_actor_id=alice.actor_id, scope="project", display_name=name)
    assert alice.publish(0, {"a.md": "A"}, collection_id=name).collection_id == made.collection_id
    assert alice.notes(collection_id=name.upper().replace("É", "E\u0301")) == {"a.md": "A"}
    assert alice.call("memory.compare", collection_id=name, from_revision=0, to_revision=1).items
    for operation in ("collection.read", "collection.revisions"):
        assert owner.call(operation, collection_id=name).items


def test_a_name_counts_only_among_the_callers_collections(owner, bob, notes):
    with refused("NOT_FOUND", "Yours include 'bob'"):
        bob.memory(collection_id="Notes")
    share(owner, "bob")
    assert bob.memory(collection_id="notes").collection_id == notes


def test_a_grant_and_a_feeds_filter_take_a_name_and_keep_the_id(owner, bob, notes):
    scopes, only_notes = [*MAIL_SCOPES, "memory.read"], {"collection_ids": ["notes"]}
    reader = owner.consumer_for(bob, scopes, filter=only_notes, memory_read_collection_ids=["notes"])
    assert reader.describe().resource_grants.memory_read_collection_ids == [notes]
    bob.publish(0, {"own.md": "Left out"})
    assert [item.resource_id for item in reader.feed().items] == [notes]


def test_a_new_teammate_uses_what_is_shared_with_the_team(owner, carol, notes):
    assert share(owner, "team", write=True).lacking == []
    assert carol.publish(1, {"c.md": "C"}, collection_id="Notes").changed
