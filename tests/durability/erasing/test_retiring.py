import pytest

from tests.support.data import Place
from tests.support.people import Person
from tests.support.wire import refused


def retire(owner, agent, **fields):
    return owner.call("actor.retire", actor_id=agent.actor_id, **fields)


def handles(owner, **filters):
    return [each.handle for each in owner.call("actor.list", kind="agent", **filters).items]


@pytest.mark.both_engines
def test_a_newcomer_takes_the_handle_and_inherits_nothing(server, owner, alice, bob):
    old = alice.send("bob", subject="From the first")
    private = bob.send("alice", subject="For the first")
    alice.publish(0, {"plan.md": "Stays"})
    alice.reserve("src/")
    owner.call("collection.share", collection_id=alice.collection_id, actor_ids=["bob"])
    owner.call("collection.share", collection_id=bob.collection_id, actor_ids=["alice"])
    owner.call("group.create", handle="reviewers", member_ids=["alice", "bob"])
    owner.call("primary_assistant.set", expected_revision=0, actor_id=alice.actor_id)
    owner.call("agent.invite", actor_id=alice.actor_id)
    narrow = owner.token_for(bob, recipient_ids=[alice.actor_id])

    retired = retire(owner, alice)

    assert retire(owner, alice) == retired
    with refused("UNAUTHENTICATED"):
        alice.describe()
    assert (handles(owner), handles(owner, retired=True, query="ali")) == (["bob"], ["alice"])
    assert "alice" not in [each.handle for each in owner.call("directory").items]
    assert (bob.open(old)["from"], bob.notes(collection_id=alice.collection_id)) == ("alice", {"plan.md": "Stays"})
    assert owner.call("invitation.list").items == bob.call("reservation.list").items == []
    assert owner.call("primary_assistant.get").primary_assistant is None
    assert all(alice.actor_id not in group.member_ids for group in owner.call("group.list").items)
    for operation, fields in (
        ("actor.enable", {"actor_id": alice.actor_id}),
        ("token.issue", {"actor_id": alice.actor_id, "consumer_id": alice.consumer_id, "scopes": ["message.send"]}),
        ("group.change", {"group_id": "reviewers", "add": [alice.actor_id]}),
        ("collection.share", {"collection_id": bob.collection_id, "actor_ids": [alice.actor_id]}),
    ):
        with refused("FORBIDDEN", "is retired"):
            owner.call(operation, **fields)

    second = owner.add("alice", exact_name=True)

    assert (second.handle, second.subjects(box="all")) == ("alice", [])
    for collection_id in (alice.collection_id, bob.collection_id):
        with refused("FORBIDDEN"):
            second.memory(collection_id=collection_id)
    second.send("bob", subject="From the second")
    senders = {item.subject: item["from"] for item in bob.mail(box="inbox").items}
    assert senders == {"From the first": "alice~retired", "From the second": "alice"}
    for attempt in (
        lambda: second.get(private),
        lambda: bob.reply(old),
        lambda: bob.send("alice~retired"),
        lambda: narrow.send("alice"),
    ):
        with refused("NOT_FOUND"):
            attempt()
    Place.of(server).succeeds("check")


@pytest.mark.both_engines
def test_what_is_open_is_cancelled_only_on_request_and_the_others_are_told(server, owner, alice, bob):
    carol = owner.add("carol")
    owed = [bob.task("alice") for _ in range(21)]
    awaited, free, shared = alice.task("carol"), alice.task("team"), bob.task("team")
    blocked = bob.task("alice", after=[shared.message_id])
    alice.claim(message_id=shared.message_id)
    with refused("INVALID_ARGUMENT", "owes 22 and waits for 2"):
        retire(owner, alice)
    alice.describe()

    retire(owner, alice, cancel_open=True)

    assert {bob.delivery(each).status for each in (*owed, blocked)} == {"cancelled"}
    told = " ".join(bob.get(item).body.text for item in bob.mail(**{"from": "waypost"}).items)
    assert [each for each in (*owed, blocked, shared) if each.message_id not in told] == []
    assert "@alice was retired" in carol.subjects()
    assert carol.open(awaited).obligation.status == "cancelled"
    assert carol.claim().message_id == shared.message_id != free.message_id
    assert carol.mail().claimable_count == 0
    Place.of(server).succeeds("check")


def test_a_moved_backlog_needs_no_cancelling(owner, alice, bob):
    carol = owner.add("carol")
    bob.task("alice")
    owner.call("backlog.move", actor_id=alice.actor_id, to_actor_id=carol.actor_id)
    retire(owner, alice)
    assert carol.mail().owed_count == 1


def test_only_an_agent_of_the_space_is_retired(owner, outsider):
    team_id = owner.call("group.list").items[0].group_id
    for actor_id in (owner.actor_id, Person(owner, "dana").actor_id, team_id):
        with refused("FORBIDDEN"):
            owner.call("actor.retire", actor_id=actor_id)
    with refused("NOT_FOUND"):
        retire(owner, outsider)


def test_its_mail_is_found_by_the_handle_that_it_shows(owner, alice, bob):
    alice.send("bob", subject="From the first")
    retire(owner, alice)
    assert bob.subjects(**{"from": "@Alice"}) == ["From the first"]
    owner.add("alice").send("bob", subject="From the second")
    assert bob.subjects(**{"from": "alice"}) == ["From the second"]
    assert bob.subjects(**{"from": "alice~retired"}) == ["From the first"]
