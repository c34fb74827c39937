"""Work that takes many transactions is finished after a kill, and does nothing twice."""

import signal
from contextlib import suppress

import httpx
import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.process import wait_until
from tests.support.wire import refused

pytestmark = [pytest.mark.both_engines, pytest.mark.slow]
# More than two steps hold.
MANY = 70


def team_on(server):
    owner = Owner(server)
    return owner, *(owner.add(name) for name in ("alice", "bob", "carol"))


def survive_the_kill(server, call):
    with suppress(httpx.TransportError):
        call()
    assert server.process.wait(60) == -signal.SIGKILL
    server.start(CRASH_AT="")


def notices(agent):
    return [agent.get(item).metadata.notice for item in agent.mail(**{"from": "waypost"}).items]


def test_a_backlog_move_that_a_kill_cut_short_is_finished_unasked(start_server, crashing):
    server = start_server(program=crashing, CRASH_AT="a move's second step")
    owner, alice, bob, carol = team_on(server)
    subjects = [f"Task {number}" for number in range(MANY)]
    for subject in subjects:
        alice.task("bob", subject=subject)
    move = {"actor_id": bob.actor_id, "to_actor_id": carol.actor_id, "request_id": "once"}
    survive_the_kill(server, lambda: owner.call("backlog.move", **move))
    wait_until(lambda: notices(alice))
    assert owner.call("backlog.move", **move).moved == MANY
    assert (carol.subjects(), carol.mail().owed_count, bob.mail().owed_count) == (subjects, MANY, 0)
    assert notices(alice) == ["backlog_moved"]
    Place.of(server).succeeds("check")


@pytest.mark.parametrize("outcome", ["done", "failed"])
def test_a_review_of_dependants_that_a_kill_cut_short_is_finished_unasked(start_server, crashing, outcome):
    server = start_server(program=crashing, CRASH_AT="a review's second step")
    _, alice, bob, carol = team_on(server)
    first = alice.task("bob")
    for _ in range(MANY):
        alice.task("team", after=[first.message_id])
    # The review reaches a second asker only in its last step.
    bob.task("team", after=[first.message_id])
    survive_the_kill(server, lambda: bob.complete(first, outcome=outcome, result="R", note="N"))
    wait_until(lambda: not Place.of(server).sql("SELECT 1 FROM dependants_reviews"))
    expected = (MANY + 1, []) if outcome == "done" else (0, ["dependency_failed"])
    assert [(carol.mail().claimable_count, notices(asker)) for asker in (alice, bob)] == [expected] * 2
    Place.of(server).succeeds("check")


def test_no_dependant_of_a_reopened_task_is_claimed_before_the_review_reaches_it(start_server, crashing):
    _, alice, bob, carol = team_on(start_server(program=crashing, CRASH_AT="nowhere, but no review goes on"))
    first = alice.task("bob")
    bob.complete(first, result="Wrong")
    tasks = [alice.task("team", after=[first.message_id]) for _ in range(MANY)]
    other = alice.task("team")
    alice.revise(first, "reopen")
    with refused("TASK_BLOCKED"):
        carol.claim(message_id=tasks[-1].message_id)
    assert wait_until(carol.claim).message_id == other.message_id
