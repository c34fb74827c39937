import uuid

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.process import ServerProcess
from tests.support.wire import refused


def kinds(owner):
    """How to create one of each kind."""
    collection = {"source_actor_id": owner.actor_id, "scope": "notes"}
    return {
        "space": lambda **fields: owner.call("space.create", **fields),
        "actor": lambda **fields: owner.call("actor.create", kind="agent", **fields),
        "collection": lambda **fields: owner.call("collection.create", **collection | fields),
    }


def edit(owner, kind, record, **fields):
    return owner.call(f"{kind}.edit", **{f"{kind}_id": record[f"{kind}_id"]}, **fields)


def test_an_agents_own_collection_answers_to_the_name_that_was_asked_for_it(owner):
    alice, bob = owner.add("alice"), owner.add("bob")
    hers, his = (
        owner.call("collection.create", source_actor_id=agent.actor_id, scope="memory", display_name="Memory")
        for agent in (alice, bob)
    )
    assert his.display_name == "Memory (bob)"
    assert alice.memory(collection_id="memory").collection_id == hers.collection_id
    for name in ("memory", "Memory (bob)"):
        assert bob.memory(collection_id=name).collection_id == his.collection_id

    # Access to hers must not silently turn his writes towards it.
    with refused("INVALID_ARGUMENT"):
        owner.token_for(bob, ["memory.read"], memory_read_collection_ids=[hers.collection_id]).memory(
            collection_id="Memory"
        )


@pytest.mark.parametrize("kind", ["space", "actor", "collection"])
def test_no_name_is_given_twice(owner, kind):
    create, name = kinds(owner)[kind], f"Straße {uuid.uuid4().hex}"
    first, second = create(display_name=name), create(display_name=name)
    mark = "owner" if kind == "collection" else 2
    assert (first.display_name, second.display_name) == (name, f"{name} ({mark})")
    for alike in (f" {name.upper()}", f"{name}\u200b", name.replace(" ", "  ")):
        with refused("INVALID_ARGUMENT"):
            create(display_name=alike, exact_name=True)
    for wrong in ({"display_name": name.upper()}, {"display_name": " "}, {"description": "Two\nlines"}, {}):
        with refused("INVALID_ARGUMENT"):
            edit(owner, kind, second, **wrong)

    assert edit(owner, kind, first, display_name=name.upper(), description="说明").description == "说明"
    assert edit(owner, kind, first, display_name=f"New {name}").description == "说明"
    assert not edit(owner, kind, first, description="").description
    assert edit(owner, kind, second, display_name=name).display_name == name

    longest = uuid.uuid4().hex[:4] + "名" * 84
    numbered = [create(display_name=longest) for _ in range(2)][1]
    assert edit(owner, kind, numbered, display_name=numbered.display_name).display_name.endswith(f"名 ({mark})")


def test_agents_see_new_names_and_descriptions_and_mail_goes_by_the_same_handle(owner, alice, bob):
    owner.call("actor.edit", actor_id=alice.actor_id, display_name="Reviewer", description="Reads diffs")
    owner.call("collection.edit", collection_id="bob", display_name="Runbook", description="How to deploy")
    seen = bob.describe()
    [entry], [collection] = [each for each in seen.directory if each.handle == "alice"], seen.memory_collections
    assert (entry.display_name, entry.description) == ("Reviewer", "Reads diffs")
    assert (collection.display_name, collection.description) == ("Runbook", "How to deploy")
    bob.send("alice")
    assert alice.subjects() == ["Plan"]
    with refused("NOT_FOUND"):
        Owner(owner.server).call("actor.edit", actor_id=alice.actor_id, display_name="Stolen")


@pytest.mark.slow
def test_equal_names_from_an_earlier_release_are_not_guessed_and_can_be_mended(tmp_path):
    with ServerProcess(tmp_path) as server:
        owner, data = Owner(server), Place.of(server)
        made = {kind: create(display_name="Other") for kind, create in kinds(owner).items()}
        alice, twin_id = owner.add("alice", memory=True), made["collection"].collection_id
        server.stop()
        for kind in made:
            data.sql(f"UPDATE {kind}s SET display_name = 'Twin'")
        server.start()

        assert made["space"].space_id in data.waypost("agent", "list", "--space", "twin").stderr
        assert alice.memory(collection_id="Twin").collection_id == alice.collection_id
        owner.call("collection.share", collection_id=twin_id, actor_ids=["alice"])
        with refused("INVALID_ARGUMENT", rf"2 Collections .*{twin_id} \(of @owner\)"):
            alice.memory(collection_id="Twin")

        for kind, record in made.items():
            assert edit(owner, kind, record, display_name="Twin", description="The second").description == "The second"
            assert edit(owner, kind, record, display_name="Mended").display_name == "Mended"
        assert alice.memory(collection_id="Twin").collection_id == alice.collection_id
