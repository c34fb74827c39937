from tests.links.conftest import link_of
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
