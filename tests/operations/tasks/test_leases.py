from datetime import datetime, timedelta

import pytest

from tests.support.cast import Owner
from tests.support.process import wait_until
from tests.support.timing import clock_ahead, parked
from tests.support.wire import refused

DAY = 86400


def lapse(asker, worker, task):
    worker.claim(message_id=task.message_id, lease_seconds=1)
    wait_until(lambda: asker.delivery(task).status != "open")


def notices(agent):
    return [agent.open(item).metadata.notice for item in agent.mail(**{"from": "waypost"}).items]


def test_a_lease_lasts_half_an_hour_unless_given(alice, bob):
    alice.task("team")
    owed = bob.claim().obligation
    assert datetime.fromisoformat(owed.lease_ends_at) - datetime.fromisoformat(owed.receipts[0].signed_at) == timedelta(
        minutes=30
    )
    for seconds in (0, DAY + 1):
        with refused("INVALID_ARGUMENT", "lease_seconds"):
            bob.over("http").claim(lease_seconds=seconds)


def test_progress_renews_the_lease_and_shows_its_note_without_waking_the_asker(alice, bob):
    task = alice.task("team")
    first_end = bob.claim(lease_seconds=60).obligation.lease_ends_at
    cursor = alice.feed().next_cursor
    renewed = bob.progress(task, note="Half way.", lease_seconds=120)
    [seen] = alice.obligations().items
    assert (seen.note, seen.lease_ends_at) == ("Half way.", renewed.lease_ends_at)
    assert renewed.lease_ends_at > first_end
    assert (alice.mail().unread_count, alice.feed(cursor=cursor).items) == (0, [])


def test_a_lapsed_task_is_free_again_with_its_notes_and_the_asker_is_told(owner, alice, bob, carol):
    task = alice.task("team")
    bob.claim(request_id="k")
    with parked(carol.claim, owner=owner) as taken:
        bob.progress(task, note="The lexer is done.", lease_seconds=1)
        owed = taken().obligation
    assert [(note["from"], note.text) for note in owed.notes] == [("bob", "The lexer is done.")]
    assert (owed.holder, owed.lapses, notices(alice), bob.mail().owed_count) == ("carol", 1, ["task_lapsed"], 0)
    for late in (lambda: bob.complete(task, result="Late"), lambda: bob.claim(request_id="k")):
        with refused("CLAIMED", "@carol"):
            late()


def test_a_released_task_is_free_again_and_its_state_starts_over(alice, bob, carol):
    task = alice.task("team")
    bob.claim()
    released = bob.complete(task, outcome="released", note="No access to the database.")
    assert (released.status, released.state, released.to) == ("unclaimed", "DELIVERY_PENDING", "team")
    assert (notices(alice), carol.claim().obligation.note) == (["task_released"], "No access to the database.")
    with refused("INVALID_ARGUMENT", "no group"):
        bob.complete(alice.task("bob"), outcome="released")


@pytest.mark.parametrize("transport", ["http"])
def test_a_late_result_counts_if_nobody_has_claimed_the_task_since(alice, bob):
    task = alice.task("team")
    lapse(alice, bob, task)
    with refused("NOT_FOUND", "Claim it first"):
        bob.progress(task, automatic=True)
    done = bob.complete(task, result="Late, but whole.")
    assert (done.status, done.to, done.state, bob.mail().claimable_count) == ("closed", "bob", "CONSUMED", 0)


@pytest.mark.parametrize("transport", ["http"])
def test_after_three_lapses_a_task_waits_for_its_asker(alice, bob, carol):
    task = alice.task("team")
    for _ in range(3):
        lapse(alice, bob, task)
    assert (alice.delivery(task).status, carol.claim()) == ("stalled", None)
    assert notices(alice) == ["task_lapsed", "task_lapsed", "task_stalled"]
    for worker in (carol, bob):
        with refused("TASK_BLOCKED"):
            worker.claim(message_id=task.message_id)
    alice.revise(task, "reopen", "Skip the slow tests.")
    assert carol.claim().obligation.note == "Skip the slow tests."


@pytest.fixture
def own_space(start_server):
    """A server whose clock a test may move, with a lead and a worker."""
    owner = Owner(start_server())
    return owner, owner.add("lead"), owner.add("worker")


@pytest.mark.slow
def test_a_lease_stands_still_while_its_holder_waits_on_a_question_in_that_thread(own_space):
    owner, lead, worker = own_space
    task, other = lead.task("team"), lead.task("team")
    worker.claim()
    worker.reserve("src/")
    worker.claim()
    worker.reserve("docs/", message_id=task.message_id)
    question = worker.reply(task, "Which database?", kind="question")
    owner.server.restart(**clock_ahead(3600))
    wait_until(lambda: lead.delivery(other).status == "unclaimed")
    assert lead.delivery(task).lease_paused
    assert [each.path for each in lead.call("reservation.list").items] == ["docs/", "src/"]
    lead.reply(question, "SQLite.")
    assert "lease_paused" not in lead.delivery(task)
    owner.server.restart(**clock_ahead(3600 + 1900))
    wait_until(lambda: lead.delivery(task).status == "unclaimed")
    assert lead.call("reservation.list").items == []


def test_neither_a_question_nor_a_program_keeps_a_task_a_day_past_its_holders_last_call(own_space):
    owner, lead, worker = own_space
    asked, renewed = lead.task("team"), lead.task("team")
    worker.claim()
    worker.claim(lease_seconds=DAY)
    worker.reply(asked, "Which database?", kind="question")
    owner.server.restart(**clock_ahead(DAY - 600))
    worker.progress(renewed, automatic=True)
    assert [lead.delivery(task).status for task in (asked, renewed)] == ["open", "open"]
    owner.server.restart(**clock_ahead(DAY + 60))
    wait_until(lambda: [lead.delivery(task).status for task in (asked, renewed)] == ["unclaimed"] * 2)


def test_a_task_that_is_still_free_a_minute_later_is_offered_to_another_member(own_space):
    owner, lead, worker = own_space
    other, task = owner.add("other"), lead.task("team")
    assert worker.call("task.offer").message_id == task.message_id
    owner.server.restart(**clock_ahead(61))
    assert other.call("task.offer", wait_seconds=30).message_id == task.message_id
    owner.server.restart(**clock_ahead(130))
    assert [agent.call("task.offer", wait_seconds=0.3).message_id for agent in (worker, other)] == [None, None]


def test_a_program_may_report_progress_for_an_agent_that_has_never_called(alice, bob):
    assert bob.progress(alice.task("bob"), automatic=True).lease_ends_at is None
