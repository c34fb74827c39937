from tests.links.conftest import inbox, link_of, reaches
from tests.support.process import wait_until
from tests.support.wire import refused


def test_a_retired_agent_ends_what_crossed_and_its_successor_is_not_shared(ends):
    ends.link()
    asked = ends.bob.task("alice@office")
    ends.alice.task("bob@laptop")
    wait_until(lambda: ends.alice.mail().owed_count == ends.bob.mail().owed_count == 1)
    with refused("INVALID_ARGUMENT", "link to laptop"):
        ends.office.call("space.remove", confirm_name=ends.office.space.display_name)

    ends.office.call("actor.retire", actor_id=ends.alice.actor_id, cancel_open=True)
    ends.office.add("alice")

    wait_until(lambda: ends.bob.delivery(asked).status == "failed" and ends.bob.mail().owed_count == 0)
    assert link_of(ends.office).shared == []


def replace_bob(ends):
    ends.laptop.call("actor.retire", actor_id=ends.bob.actor_id, cancel_open=True)
    return ends.laptop.add("bob")


def test_what_waits_for_a_retired_agent_crosses_although_another_has_its_handle(ends):
    ends.link()
    asked = ends.alice.task("bob@laptop")
    reaches(ends.alice, asked, "DELIVERED_CONFIRMED")
    ends.line.cut()
    ends.laptop.add("carol")
    ends.laptop.call("link.set", link_id="office", share=["bob", "carol"])
    ends.bob.send("alice@office", subject="last words")
    replace_bob(ends)
    ends.line.mend()
    ends.settle()

    assert inbox(ends.alice) == ["last words"]
    assert ends.alice.delivery(asked).status == "failed"
    assert link_of(ends.office).peer_handles == ["carol@laptop"]


def test_a_reply_to_a_retired_agent_does_not_reach_the_one_that_has_its_handle(ends):
    ends.link()
    ends.bob.send("alice@office")
    asked = ends.alice.send("bob@laptop")
    ends.settle()
    [got] = ends.alice.mail().items
    successor = replace_bob(ends)
    ends.laptop.call("link.set", link_id="office", share=["bob"])
    ends.settle()

    replies = [ends.alice.reply(got), ends.alice.send("bob@laptop", in_reply_to=asked.message_id)]
    reaches(ends.alice, ends.alice.send("bob@laptop", subject="new"), "DELIVERED_CONFIRMED")

    assert inbox(successor) == ["new"]
    assert [ends.alice.delivery(each).status for each in replies] == ["failed", "failed"]
    assert "has been retired" in ends.alice.get(ends.alice.mail().items[-1]).body.text
