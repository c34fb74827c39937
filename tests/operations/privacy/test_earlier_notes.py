"""The rules see the notes that are there already, before someone whom they select may read them."""

import pytest

from tests.support.wire import refused

SECRET = "hunter2"


@pytest.fixture
def notes(owner, alice):
    """Seventy harmless notes, and one whose earlier version holds the secret."""
    harmless = {f"{number}.md": f"Note {number}" for number in range(70)}
    collection_id = alice.publish(0, harmless).collection_id
    alice.publish(1, harmless | {"钥匙.md": f"It is {SECRET}."})
    alice.publish(2, {"钥匙.md": "Ask me."})
    owner.call("group.create", handle="crew")
    return collection_id


def share(owner, collection_id, *who, **fields):
    return owner.call("collection.share", collection_id=collection_id, actor_ids=list(who), **fields)


@pytest.mark.parametrize("way", ["share", "share with its group", "join", "token"])
def test_each_way_in_is_refused_until_the_note_is_erased(owner, alice, bob, notes, way):
    share(owner, notes, "crew")
    owner.set_privacy(("literal", SECRET), all_agents=False, actor_ids=[bob.actor_id])
    let_in = {
        "share": lambda: share(owner, notes, "bob"),
        "share with its group": lambda: share(owner, notes, "team"),
        "join": lambda: owner.call("group.change", group_id="crew", add=["bob"]),
        "token": lambda: owner.token_for(bob, ["memory.read"], memory_read_collection_ids=[notes]),
    }[way]
    with refused("PRIVACY_BLOCKED", "钥匙.md") as refusal:
        let_in()
    with refused("FORBIDDEN"):
        bob.memory(collection_id=notes)
    [event] = owner.call("privacy.audit").events
    assert (event.action, event.actor_id) == ("blocked", bob.actor_id)
    assert SECRET not in repr([event, refusal.value.to_wire()])

    [blob_id] = refusal.value.details["blob_ids"]
    owner.call("erase", blob_id=blob_id, reason="A password")
    admitted = let_in()
    reader = admitted if way == "token" else bob
    assert reader.memory(collection_id=notes).revision == 3


def test_a_disabled_member_counts_since_it_reads_once_it_is_enabled(owner, bob, notes):
    owner.set_privacy(("literal", SECRET), all_agents=False, actor_ids=[bob.actor_id])
    owner.disable(bob)
    with refused("PRIVACY_BLOCKED", "钥匙.md"):
        share(owner, notes, "team")


def test_later_notes_are_screened_for_as_long_as_a_token_has_the_grant(owner, alice, bob):
    owner.set_privacy(("literal", SECRET), all_agents=False, actor_ids=[bob.actor_id])
    collection_id = alice.publish(0, {"a.md": "Harmless"}).collection_id
    reader = owner.token_for(bob, ["memory.read"], memory_read_collection_ids=[collection_id])
    with refused("PRIVACY_BLOCKED"):
        alice.publish(1, {"a.md": SECRET})
    owner.revoke(reader)
    assert alice.publish(1, {"a.md": SECRET}).changed


def test_a_new_teammate_is_screened_and_those_who_read_already_are_not(owner, bob, notes):
    share(owner, notes, "team")
    owner.set_privacy(("literal", SECRET))
    with refused("PRIVACY_BLOCKED", "钥匙.md"):
        owner.add("carol")
    assert owner.add("carol", team=False).describe().handle == "carol"
    assert len(share(owner, notes, "team", "bob", write=True).collection.shares) == 2


@pytest.mark.parametrize("item", [{"path": SECRET}, {"metadata": {"password": SECRET}}])
def test_a_path_or_metadata_counts_too(owner, alice, bob, item):
    collection_id = alice.publish(0, items=[{"path": "a", "text": "A"} | item]).collection_id
    owner.set_privacy(("literal", SECRET))
    with refused("PRIVACY_BLOCKED") as refusal:
        share(owner, collection_id, "bob")
    assert SECRET not in refusal.value.message
    owner.call("erase", blob_id=refusal.value.details["blob_ids"][0], reason="A password")
    assert share(owner, collection_id, "bob").collection.shares
