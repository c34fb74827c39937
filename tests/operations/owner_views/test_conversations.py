"""The inbox's views, and marking and archiving them."""

import random
import tarfile

import pytest

from tests.released.make_sample import SECRET
from tests.released.test_released_stores import each_sample
from tests.support.cast import Owner, every
from tests.support.process import ServerProcess


def rows(owner, view="inbox", **fields):
    return every(lambda **more: owner.call("conversation.list", **more), view=view, **fields)


def subjects(owner, view="inbox", **fields):
    return [row.subject for row in rows(owner, view, **fields)]


def looked(owner):
    return owner.call("conversation.list").through


def change(owner, operation, **fields):
    return every(lambda **more: owner.call(f"inbox.{operation}", **more), "thread_ids", **fields)


def test_each_view_has_one_row_for_a_thread_on_any_page_and_a_search_stays_within_it(owner, alice, bob):
    chance, me, firsts, sent = random.Random(7), owner.in_person(), [], []
    for number in range(70):
        word, kind = chance.choice(["red", "blue"]), chance.choice(["info", "info", "question"])
        if firsts and chance.random() < 0.6:
            message = alice.reply(chance.choice(firsts), word, recipient_ids=["owner"], kind=kind)
        else:
            firsts.append(message := alice.send(subject=f"Thread {number}", text=word, kind=kind))
        if is_signed := chance.random() < 0.4:
            me.ack(message, "read")
        sent.append((message.thread_id, word, {"inbox": True, "unsigned": not is_signed, "needs_you": kind != "info"}))
    for view in ("inbox", "unsigned", "needs_you"):
        for query in (None, "red"):
            matching = [thread for thread, word, views in reversed(sent) if views[view] and query in (None, word)]
            assert [row.thread_id for row in rows(owner, view, query=query, limit=4)] == list(dict.fromkeys(matching))

    me.send("bob", subject="Thanks", text="green")
    me.send("bob", subject="Count them", text="green", kind="task")
    alice.send("bob", subject="Between us", text="green")
    assert [subjects(owner, view, query="green") for view in ("inbox", "sent", "waiting", "agents")] == [
        [],
        ["Count them", "Thanks"],
        ["Count them"],
        ["Between us"],
    ]


def test_a_conversation_starts_at_a_new_request_else_at_what_is_new_else_at_what_is_owed(owner, alice):
    first = alice.send()
    second, question, last = (
        alice.reply(first, recipient_ids=["owner"], kind=kind) for kind in ("info", "question", "info")
    )
    for seen, start in (([first], question), ([question], second), ([second, last], question)):
        owner.call("inbox.mark_seen", message_ids=[each.message_id for each in seen])
        [row] = rows(owner)
        assert (row.start_id, row.owed.message_id) == (start.message_id, question.message_id)
    assert (row.subject, row.message_count, row.latest.message_id, row.is_new) == ("Plan", 4, last.message_id, False)


def test_marking_a_view_signs_all_of_it_once_and_nothing_later_or_outside_it(owner, alice):
    wanted = [alice.send(text="red") for _ in range(5)]
    other, through = alice.send(text="blue"), looked(owner)
    late = alice.reply(wanted[0], "red", recipient_ids=["owner"])
    fields = {"view": "new", "query": "red", "through": through, "limit": 2}
    assert (len(change(owner, "mark_read", **fields)), change(owner, "mark_read", **fields)) == (5, [])
    assert [alice.delivery(each).state for each in (*wanted, other, late)] == 5 * ["READ"] + 2 * ["DELIVERY_PENDING"]
    change(owner, "mark_read", thread_ids=[late.thread_id], through=looked(owner))
    assert [row.thread_id for row in rows(owner, "unsigned")] == [other.thread_id]


def test_archiving_signs_nothing_keeps_what_is_owed_and_is_undone_by_new_mail_or_by_its_id(owner, alice):
    report, seen, _ = (alice.send(subject=name) for name in ("Report", "Seen", "Other"))
    question = alice.send(subject="Which?", kind="question")
    task = owner.in_person().task("alice", subject="Count", needs_acceptance=True)
    alice.complete(task, result="42")
    owner.call("inbox.mark_seen", message_ids=[seen.message_id])
    through = looked(owner)
    alice.send(subject="Late")

    answer = owner.call("inbox.archive", view="inbox", through=through, archive_id="first")
    assert answer.kept_thread_ids == [task.thread_id, question.thread_id]
    assert subjects(owner) == subjects(owner, "new") == ["Late", "Count", "Which?"]
    assert subjects(owner, "needs_you") == ["Count", "Which?"]
    assert subjects(owner, "archived") == ["Other", "Seen", "Report"]
    assert alice.delivery(report).state == "DELIVERY_PENDING"

    alice.reply(report, recipient_ids=["owner"])
    assert (subjects(owner)[0], subjects(owner, "archived")) == ("Report", ["Other", "Seen"])
    change(owner, "archive", thread_ids=[report.thread_id], through=looked(owner), archive_id="second")
    change(owner, "unarchive", archive_id="second")
    assert subjects(owner, "archived") == ["Other", "Seen"]
    change(owner, "unarchive", thread_ids=[seen.thread_id])
    change(owner, "unarchive", archive_id="first", limit=1)
    assert subjects(owner, "archived") == []
    assert subjects(owner, "new") == ["Report", "Late", "Count", "Which?", "Other"]


@pytest.mark.slow
def test_a_long_thread_is_archived_in_parts_and_whole_though_only_its_end_is_found(owner, alice):
    alice.send(subject="Older needle")
    first = alice.send(subject="Log")
    for _ in range(1100):
        alice.reply(first, recipient_ids=["owner"])
    alice.reply(first, recipient_ids=["owner"], body={"text": "needle"})
    alice.send(subject="Spared")
    wanted = {"view": "inbox", "query": "needle", "through": looked(owner), "archive_id": "all"}

    parts = [owner.call("inbox.archive", **wanted)]
    while parts[-1].has_more:
        parts.append(owner.call("inbox.archive", **wanted, cursor=parts[-1].next_cursor))
    assert [part.message_count for part in parts] == [1000, 102, 1]
    assert (subjects(owner), subjects(owner, "archived")) == (["Spared"], ["Log", "Older needle"])


@pytest.mark.parametrize("outcome", ["failed", "declined"])
def test_a_result_says_how_its_task_ended_even_after_a_reopening_and_no_metadata_can_claim_it(owner, alice, outcome):
    me = owner.in_person()
    task = me.task("alice")
    alice.complete(task, outcome=outcome, note="No disk.")
    assert rows(owner)[0].latest.outcome == outcome
    me.revise(task, "reopen")
    assert rows(owner)[0].latest.outcome == outcome
    alice.send(kind="result", metadata={"outcome": outcome})
    assert rows(owner)[0].latest.outcome is None


@each_sample
def test_the_mail_of_a_released_store_is_in_the_inbox(sample, tmp_path):
    with tarfile.open(sample / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with ServerProcess(tmp_path / "data", admin_secret=SECRET) as server:
        owner = Owner(server)
        received, listed = set(), set()
        for space in owner.call("space.list").spaces:
            owner.space_id = space.space_id
            received |= {row.thread_id for row in owner.inspect("inbox")}
            listed |= {row.thread_id for row in rows(owner)}
    assert listed == received != set()
