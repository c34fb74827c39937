import pytest

from tests.support.cast import Owner
from tests.support.process import ServerProcess
from tests.support.timing import at_once, clock_ahead
from tests.support.wire import refused


@pytest.fixture(scope="module")
def server(new_store, tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("data"), send_limit_per_hour=3, **new_store()) as limited:
        yield limited


def test_the_limit_holds_for_each_actor_whatever_its_token(owner, alice, bob):
    outcomes = at_once(*[lambda: alice.send("bob")] * 8)
    assert [getattr(each, "code", None) for each in outcomes].count("RATE_LIMITED") == 5
    with refused("RATE_LIMITED") as refusal:
        owner.consumer_for(alice).send("bob")
    assert refusal.value.retryable and 0 < refusal.value.details["retry_after_ms"] <= 3_600_000
    assert (len(bob.subjects()), alice.describe().limits.max_sends_per_hour) == (3, 3)
    bob.send("alice")
    [notice] = owner.inspect("inbox")
    assert notice.metadata == {"notice": "send_limit", "actor_id": alice.actor_id, "handle": "alice", "limit": 3}


def test_the_refusal_has_a_retry_after_header(alice):
    answers = [alice.request("POST", "/v0/messages", json={"subject": str(n), "body": {"text": ""}}) for n in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert 0 < int(answers[-1].headers["retry-after"]) <= 3600


def test_replays_do_not_count_and_still_work_at_the_limit(alice):
    first, *_ = [alice.send(request_id="k") for _ in range(5)]
    alice.send(), alice.send()
    assert alice.send(request_id="k") == first


def test_what_is_owed_can_be_ended_at_the_limit(alice, bob):
    owed, asked = bob.send("alice", kind="task"), [alice.send("bob", kind="task") for _ in range(3)]
    assert alice.complete(owed, outcome="failed", note="Out of sends.").status == "failed"
    assert alice.revise(asked[0], "cancel").status == "cancelled"
    with refused("RATE_LIMITED"):
        alice.revise(asked[0], "reopen")


def test_a_moved_backlog_does_not_use_up_its_senders_sends(owner, alice, bob):
    alice.send("bob"), alice.send("bob")
    owner.call("backlog.move", actor_id=bob.actor_id, to_actor_id=owner.add("carol").actor_id)
    assert alice.send("carol").submission_state == "committed"


def test_a_refused_send_goes_through_an_hour_later_under_the_same_key(start_server):
    alice = Owner(server := start_server(send_limit_per_hour=1)).add("alice")
    alice.send()
    with refused("RATE_LIMITED"):
        alice.send(request_id="k")
    server.restart(**clock_ahead(3600))
    assert alice.send(request_id="k").submission_state == "committed"
