"""Who may write across a link, what may not leave, and what an outside Actor can't be."""

import pytest

from tests.crossing.linked import link, notices, settle
from tests.support.cast import Owner
from tests.support.wire import refused


def outside_of(agent):
    described = agent.describe()
    return {entry.handle for entry in (*described.directory, *described.groups) if "outside" in entry}


def test_only_the_shared_see_the_peers_handles_or_write_to_them(pair):
    assert outside_of(pair.alice) == {"bob@far", "crew@far"}
    assert outside_of(pair.carol) == outside_of(pair.dan) == set()
    for sender, to in ((pair.carol, "bob@far"), (pair.dan, "alice@home")):
        with refused("FORBIDDEN", "is not shared with"):
            sender.send(to)
    with refused("NOT_FOUND"):
        pair.alice.send("dan@far")
    pair.alice.send("team")
    pair.settle()
    assert pair.bob.mail(box="all").items == []


@pytest.mark.slow
def test_what_cannot_cross_is_refused_at_the_sender(pair):
    alice = pair.alice
    first = alice.task("carol")
    with refused("INVALID_ARGUMENT", "can't cross a link"):
        alice.task("bob@far", after=[first.message_id])
    with refused("INVALID_ARGUMENT", "can't cross a link"):
        alice.revise(alice.task("carol", after=[first.message_id]), "reassign", to="bob@far")
    for to, fields in ((["bob@far", "carol"], {"assign": "any"}), (["bob@far", "team"], {})):
        with refused("INVALID_ARGUMENT", "one of several who may claim"):
            alice.task(*to, **fields)
    for to, fields in ((["crew@far", "carol"], {}), (["crew@far"], {"assign": "each"})):
        with refused("INVALID_ARGUMENT", "goes to it alone"):
            alice.task(*to, **fields)
    private = pair.carol.send("alice", text="Between us.")
    own_copy = alice.send("alice", forward_id=private.message_id)
    for message in (private, own_copy):
        with refused("FORBIDDEN", "@carol wrote"):
            alice.send("bob@far", forward_id=message.message_id)


@pytest.mark.slow
def test_a_forward_stays_at_home_once_its_author_can_no_longer_be_told(pair):
    private = pair.carol.send("alice", text="Between us.")
    first_copy = pair.alice.send("alice", forward_id=private.message_id)
    own_copy = pair.alice.send("alice", forward_id=first_copy.message_id)
    for message in (private, first_copy):
        pair.alice.open(message)
    assert pair.home.call("prune", older_than_seconds=0).messages == 1
    with refused("FORBIDDEN", "has been pruned"):
        pair.alice.send("bob@far", forward_id=own_copy.message_id)


@pytest.mark.slow
def test_a_forward_stays_at_home_when_the_middle_of_its_chain_is_pruned(pair):
    first = pair.alice.send("carol")
    private = pair.carol.send("alice", text="Between us.", forward_id=first.message_id)
    first_copy = pair.alice.send("alice", forward_id=private.message_id)
    own_copy = pair.alice.send("alice", forward_id=first_copy.message_id)
    for message in (private, first_copy):
        pair.alice.open(message)
    assert pair.home.call("prune", older_than_seconds=0).messages == 1
    with refused("FORBIDDEN", "has been pruned"):
        pair.alice.send("bob@far", forward_id=own_copy.message_id)


@pytest.mark.slow
def test_replying_to_a_message_is_no_way_to_forward_it_out(pair):
    private = pair.carol.send("alice", text="Between us.").message_id
    with refused("FORBIDDEN", "@carol wrote"):
        pair.alice.send("bob@far", invite=["bob@far"], in_reply_to=private, forward_id=private)
    task = pair.alice.task("carol", in_reply_to=private, forward_id=private)
    with refused("FORBIDDEN", "@carol wrote"):
        pair.alice.revise(task, "reassign", to="bob@far")


@pytest.mark.slow
def test_a_peer_learns_nothing_of_a_threads_other_members(pair):
    sent = pair.alice.send("carol", "bob@far")
    arrived = pair.latest(pair.bob)
    assert arrived.to == ["bob"]
    assert pair.carol.reply(sent, reply_all=True).not_reached == ["bob@far"]
    pair.bob.reply(arrived, "Noted.", reply_all=True)
    assert pair.latest(pair.alice).to == ["alice"]


@pytest.mark.slow
def test_nothing_crosses_on_to_a_third_server(pair, server):
    third = Owner(server)
    zed, alice = third.add("zed"), pair.alice
    link(pair.home, "home", ["alice"], third, "third", ["zed"])
    pair.bob.send("alice@home", text="From far.")
    from_far = pair.latest(alice)
    copy = alice.send("alice", forward_id=from_far.message_id)
    for attempt in (
        lambda: alice.send("zed@third", forward_id=from_far.message_id),
        lambda: alice.send("zed@third", forward_id=copy.message_id),
        lambda: alice.reply(from_far, invite=["zed@third"]),
        lambda: alice.revise(alice.task("bob@far"), "reassign", to="zed@third"),
    ):
        with refused("FORBIDDEN", "is on another"):
            attempt()
    with refused("FORBIDDEN", "is on another server"):
        pair.home.call("link.set", link_id="third", share=["alice", "bob@far"])

    alice.send("bob@far", "zed@third")
    pair.bob.reply(pair.latest(pair.bob))
    assert alice.reply(pair.latest(alice), reply_all=True).not_reached == ["zed@third"]
    settle(pair.home, third)
    assert [item.to for item in zed.mail(box="all").items] == [["zed"]]


@pytest.mark.slow
def test_an_outside_actor_gets_no_token_group_memory_or_backlog(pair):
    home = pair.home
    [outside_id] = [entry.actor_id for entry in pair.alice.describe().directory if entry.handle == "bob@far"]
    collection_id = home.add("noter", memory=True).collection_id
    for operation, fields in (
        ("consumer.create", {"actor_id": outside_id, "view": "inbox"}),
        ("group.create", {"handle": "mixed", "member_ids": ["bob@far"]}),
        ("backlog.move", {"actor_id": pair.carol.actor_id, "to_actor_id": outside_id}),
        ("actor.enable", {"actor_id": outside_id}),
        ("collection.share", {"collection_id": collection_id, "actor_ids": ["bob@far"]}),
    ):
        with refused("FORBIDDEN", "is on another server"):
            home.call(operation, **fields)
    home.token_for(pair.alice, recipient_ids=[outside_id]).send("bob@far")


@pytest.mark.slow
def test_the_directory_follows_sharing_and_what_an_unshared_handle_owed_or_asked_ends(pair):
    alice, bob = pair.alice, pair.bob
    owed, asked = alice.task("bob@far"), bob.task("alice@home")
    task, request = pair.latest(alice), bob.mail().items[0]
    pair.far.call("link.set", link_id="home", share=["dan"])
    pair.settle()
    assert outside_of(alice) == {"dan@far"}
    assert (alice.delivery(owed).status, bob.delivery(request).status) == ("failed", "failed")
    assert (bob.delivery(asked).status, alice.delivery(task).status) == ("cancelled", "cancelled")
    assert [len(notices(each)) for each in (alice, bob)] == [1, 1]
    pair.far.disable(pair.dan)
    pair.settle()
    assert outside_of(alice) == set()


@pytest.mark.slow
def test_removing_a_shared_group_ends_what_its_members_owed_across_the_link(pair):
    asked = pair.alice.send("crew@far", kind="question")
    pair.settle()
    pair.far.call("group.remove", group_id="crew")
    assert pair.delivery(pair.alice, asked).status == "failed"
    assert pair.dan.obligations().items == pair.eve.obligations().items == []
    assert (outside_of(pair.alice), pair.far.call("link.list").items[0].shared) == ({"bob@far"}, ["bob"])


@pytest.mark.slow
def test_a_backlog_move_leaves_what_is_owed_outside_with_the_shared_agent(pair):
    sent = pair.alice.task("bob@far")
    task = pair.latest(pair.bob)
    pair.far.call("backlog.move", actor_id=pair.bob.actor_id, to_actor_id=pair.dan.actor_id)
    assert pair.dan.obligations().items == []
    pair.bob.complete(task, result="Done.")
    assert pair.delivery(pair.alice, sent).status == "closed"


def test_erasing_says_that_the_peer_keeps_its_copy(pair):
    blob_id = pair.alice.upload(b"secret").blob_id
    crossing, local = pair.alice.send("bob@far", attachment_ids=[blob_id]), pair.alice.send("carol")
    pair.settle()

    for some_id in (blob_id, crossing.message_id):
        erased = pair.home.call("erase", ids=[some_id], reason="A secret")
        assert erased.link_names == ["far"]
        assert "What has crossed the link far stays on that server" in erased.note
    assert pair.home.call("erase", ids=[local.message_id], reason="A secret").stays == []


def test_a_reply_after_the_link_has_gone_is_refused_with_that_cause(pair):
    pair.bob.send("alice@home")
    got = pair.latest(pair.alice)
    pair.home.call("link.remove", link_id="far")
    with refused("NOT_FOUND", "@bob@far is no longer shared by its server, or that link was removed"):
        pair.alice.reply(got)
