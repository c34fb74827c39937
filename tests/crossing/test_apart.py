"""What two servers do while they can't reach each other, and how it ends."""

import pytest

from tests.crossing.linked import Pair, notices
from tests.links.line import Line
from tests.support.data import Place
from tests.support.process import wait_until
from tests.support.wire import refused

pytestmark = pytest.mark.slow


def test_a_cancellation_that_crosses_a_result_ends_both_as_cancelled_and_keeps_the_result(start_server):
    home, far = start_server(), start_server()
    pair = Pair(home, far)
    sent, shared = pair.alice.task("bob@far"), pair.alice.task("crew@far")
    task, claimed = pair.latest(pair.bob), pair.dan.claim()
    pair.settle()
    home.stop()
    pair.bob.complete(task, result="Done.")
    pair.dan.complete(claimed.obligation, outcome="failed", note="No disk.")
    far.stop()
    home.start()
    pair.alice.revise(sent, "cancel")
    pair.alice.revise(shared, "cancel")
    far.start()
    pair.settle()
    ends = ((pair.alice, sent), (pair.bob, task), (pair.alice, shared), (pair.dan, claimed))
    assert [agent.delivery(message).status for agent, message in ends] == ["cancelled"] * 4
    assert {item.preview for item in pair.alice.mail().items} == {"Done.", "No disk."}
    for server in (home, far):
        Place.of(server).succeeds("check")


@pytest.mark.both_engines
def test_removing_a_link_fails_what_waited_and_what_was_owed_with_one_notice(start_server):
    home, far = start_server(), start_server()
    pair = Pair(home, far)
    alice = pair.alice
    owed = alice.task("crew@far")
    pair.bob.send("alice@home", kind="question")
    question = pair.latest(alice)
    far.stop()
    waiting = [alice.send("bob@far"), alice.task("bob@far")]
    assert {alice.delivery(each).state for each in waiting} == {"DELIVERY_PENDING"}
    pair.home.call("link.remove", link_id="far")
    assert {alice.delivery(each).status for each in (owed, question, *waiting)} == {"failed"}
    [notice] = notices(alice)
    assert (notice.metadata.notice, notice.metadata.count) == ("link_ended", 4)
    with refused("NOT_FOUND"):
        alice.send("bob@far")
    Place.of(home).succeeds("check")


def test_what_is_erased_while_it_waits_does_not_leave(server):
    with Line(server.url) as line:
        pair = Pair(server, through=line)
        line.cut()
        sent = pair.alice.send("bob@far", text="The password is swordfish.")
        pair.home.call("erase", message_id=sent.message_id, reason="A secret.")
        line.mend()
        assert pair.latest(pair.bob).preview == "[erased]"
        pair.part()


@pytest.mark.both_engines
def test_a_peer_has_one_agents_hourly_limit_for_all_of_its_handles(start_server):
    pair = Pair(start_server(send_limit_per_hour=2), start_server())
    pair.far.call("link.set", link_id="home", share=["bob", "dan", "eve"])
    sent = [each.send("alice@home") for each in (pair.bob, pair.dan, pair.eve)]
    wait_until(lambda: pair.far.call("link.list").items[0].fault == "limited")
    assert [item["from"] for item in pair.alice.mail().items] == ["bob@far", "dan@far"]
    assert pair.eve.delivery(sent[2]).state == "DELIVERY_PENDING"


def test_pruning_keeps_what_waits_to_cross(start_server):
    home, far = start_server(), start_server()
    pair = Pair(home, far)
    question = pair.bob.send("alice@home", kind="question")
    asked = pair.latest(pair.alice)
    pair.settle()
    far.stop()
    pair.alice.reply(asked, "Kept.")
    pair.home.call("prune", older_than_seconds=0)
    far.start()
    assert pair.latest(pair.bob).preview == "Kept."
    assert pair.bob.delivery(question).status == "closed"
