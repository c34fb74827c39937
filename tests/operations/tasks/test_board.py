from datetime import UTC, datetime, timedelta

import pytest

pytestmark = pytest.mark.parametrize("transport", ["http"])
COLUMNS = ("blocked", "free", "in_progress", "to_accept", "done")


def test_the_board_shows_each_task_once_in_the_column_of_its_status(owner, alice, bob, outsider):
    ended_last, ended_first = alice.task("bob", subject="Ended last"), alice.task("bob", subject="Ended first")
    held = alice.task("team", subject="Held")
    submitted = alice.task("bob", subject="Submitted", needs_acceptance=True)
    alice.task("team", subject="Free")
    alice.task("team", subject="Blocked", after=[held.message_id])
    alice.send("bob", kind="question")
    outsider.task("team")
    bob.claim()
    bob.progress(held, note="Half way.")
    bob.reserve("src/")
    for task in (ended_first, ended_last, submitted):
        bob.complete(task, result="R")
    board = owner.call("task.board")
    assert [[each.subject for each in board[name].items] for name in COLUMNS] == [
        ["Blocked"],
        ["Free"],
        ["Held"],
        ["Submitted"],
        ["Ended last", "Ended first"],
    ]
    assert [board[name].count for name in COLUMNS] == [1, 1, 1, 1, None]
    assert (board.in_progress.items[0].note, [each.path for each in board.reservations]) == ("Half way.", ["src/"])


def test_the_board_counts_what_has_ended_since_a_time(owner, alice, bob):
    for _ in range(3):
        bob.complete(alice.task("bob"), result="R")
    hours = [(datetime.now(UTC) + timedelta(hours=each)).isoformat() for each in (-1, 1)]
    earlier, later = (owner.call("task.board", since=since, limit=2).done for since in hours)
    assert (len(earlier.items), earlier.has_more, earlier.count, later.count) == (2, True, 3, 0)


def test_the_owner_sees_a_claimed_task_with_its_notes_and_what_waits_for_it(owner, alice, bob):
    me = owner.in_person()
    first = me.task("team", subject="First", needs_acceptance=True)
    second = me.task("team", after=[first.message_id])
    bob.claim()
    bob.progress(first, note="Half way.")
    held = owner.call("message.inspect", message_id=first.message_id)
    assert [(note["from"], note.text) for note in held.obligations[0].notes] == [("bob", "Half way.")]
    assert [held.actors[each].handle for each in owner.inspect("messages")[0].addressed_ids] == ["team"]
    assert owner.call("inbox.counts").to_accept_count == 0

    bob.complete(first, result="R")
    [needed] = owner.call("message.inspect", message_id=second.message_id).needed
    assert (needed.subject, needed.status, needed.result.filename) == ("First", "submitted", "result.txt")
    assert owner.call("task.board").needed[second.message_id] == [needed]
    assert owner.call("inbox.counts").to_accept_count == 1
    assert [bool(owner.call("actor.get", actor_id=each).last_read_at) for each in ("alice", "bob")] == [False, True]
