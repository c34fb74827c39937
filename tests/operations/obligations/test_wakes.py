import pytest

from tests.support.wire import refused


@pytest.fixture
def transport():
    """No tool records a wake."""
    return "http"


def test_a_wake_is_shown_to_the_sender_with_the_servers_times(alice, bob):
    sent = alice.send("bob")
    started = bob.call("wake.start", request_id="w1", adapter="tmux", message_ids=[sent.message_id])
    assert bob.call("wake.start", request_id="w1", adapter="tmux", message_ids=[sent.message_id]) == started
    assert (alice.delivery(sent).last_wake.adapter, alice.delivery(sent).last_wake.outcome) == ("tmux", None)
    bob.call("wake.finish", wake_id=started.wake_id, outcome="ran", detail="Exit 0")
    wake = alice.delivery(sent).last_wake
    assert (wake.wake_id, wake.consumer_id, wake.outcome) == (started.wake_id, bob.consumer_id, "ran")
    assert sent.committed_at <= wake.started_at <= wake.finished_at
    with refused("INVALID_ARGUMENT", "started_at"):
        bob.call("wake.start", adapter="tmux", message_ids=[sent.message_id], started_at=sent.committed_at)


def test_a_failed_wake_loses_no_mail_and_cannot_be_rewritten(alice, bob):
    sent = alice.send("bob")
    wake = bob.call("wake.start", adapter="tmux", message_ids=[sent.message_id])
    bob.call("wake.finish", wake_id=wake.wake_id, outcome="failed")
    with refused("INVALID_ARGUMENT"):
        bob.call("wake.finish", wake_id=wake.wake_id, outcome="ran")
    assert (bob.subjects(), alice.delivery(sent).last_wake.outcome) == (["Plan"], "failed")


def test_a_wake_is_a_claim_of_one_of_the_recipients_consumers(owner, alice, bob):
    fields = {"request_id": "w1", "adapter": "tmux", "message_ids": [alice.send("bob").message_id]}
    with refused("NOT_FOUND"):
        alice.call("wake.start", **fields)
    wake, laptop = bob.call("wake.start", **fields), owner.consumer_for(bob)
    with refused("NOT_FOUND"):
        laptop.call("wake.finish", wake_id=wake.wake_id, outcome="ran")
    with refused("IDEMPOTENCY_CONFLICT"):
        laptop.call("wake.start", **fields)
