import pytest

from tests.support.wire import refused


@pytest.fixture
def carol(owner):
    return owner.add("carol", "assistant")


def move(owner, former, successor):
    return owner.call("backlog.move", actor_id=former.actor_id, to_actor_id=successor.actor_id).moved


def test_the_successor_gets_what_is_unread_or_still_owed(owner, alice, bob, carol):
    unread = alice.send("bob", subject="Unread")
    owed = alice.send("bob", subject="Owed", kind="task")
    bob.open(owed)
    bob.open(alice.send("bob", subject="Done with"))
    owner.disable(bob)
    assert move(owner, bob, carol) == 2
    copies = [carol.get(item) for item in carol.mail().items]
    assert [(copy.subject, copy.metadata.moved_from, copy.producer_id, copy.thread_id) for copy in copies] == [
        ("Unread", unread.message_id, alice.actor_id, unread.thread_id),
        ("Owed", owed.message_id, alice.actor_id, owed.thread_id),
    ]
    assert [alice.delivery(sent).status for sent in (unread, owed)] == ["moved", "moved"]
    assert (move(owner, bob, carol), carol.mail().owed_count) == (0, 1)


def test_the_successor_finishes_the_task_for_the_same_asker_by_the_same_deadline(owner, alice, bob, carol):
    task = alice.send("bob", kind="task", due_in_seconds=600, attachments=[{"filename": "brief.txt", "text": "Brief"}])
    move(owner, bob, carol)
    [notice] = alice.mail(thread_id=task.thread_id).items
    assert (notice["from"], alice.open(notice).metadata.notice) == ("waypost", "backlog_moved")
    copy = carol.open(*carol.mail().items)
    assert (copy.obligation.due_at, carol.download(copy.attachment_ids[0])) == (alice.delivery(task).due_at, b"Brief")
    carol.reply(copy, "Which format?", kind="question")
    carol.complete(copy.obligation, result={"filename": "r.txt", "text": "R"})
    assert [item.kind for item in alice.mail().items] == ["question", "result"]
    assert bob.mail().owed_count == 0
    with refused("OBLIGATION_CLOSED"):
        bob.complete(task, outcome="failed", note="Too late.")


def test_a_move_leaves_other_recipients_alone(owner, alice, bob, carol):
    sent = alice.send("bob", "owner", kind="question")
    move(owner, bob, carol)
    assert {each.to: each.status for each in alice.obligations(message_id=sent.message_id).items} == {
        "bob": "moved",
        "owner": "open",
    }
    assert len(owner.inspect("inbox")) == 1


def test_a_successor_must_be_another_actor_that_can_act(owner, bob, carol):
    with refused("INVALID_ARGUMENT"):
        move(owner, bob, bob)
    owner.disable(carol)
    with refused("FORBIDDEN", "disabled"):
        move(owner, bob, carol)


def test_a_successor_must_be_able_to_read_and_must_not_come_to_owe_itself(owner, alice, bob):
    task = alice.send("bob", kind="task")
    with refused("INVALID_ARGUMENT", "read mail"):
        move(owner, bob, owner.add("reporter", "report"))
    with refused("INVALID_ARGUMENT", task.message_id):
        move(owner, bob, alice)
    assert bob.mail().owed_count == 1


def test_the_successor_can_read_what_the_former_could_in_each_thread(owner, alice, bob, carol):
    other = owner.add("dave")
    task = alice.send("bob", "dave", kind="task", text="Use port 80.")
    bob.open(alice.reply(task, "Correction: use port 8080.", recipient_ids=["bob"]))
    other.reply(task, "Between us: port 22.")
    bob.open(alice.send("bob", text="Another thread: port 443."))
    move(owner, bob, carol)
    assert [item.preview for item in carol.mail().items] == ["Use port 80."]
    for found in (carol.mail(box="all"), carol.mail(query="port")):
        assert [item.preview for item in found.items] == ["Use port 80.", "Correction: use port 8080."]


def test_a_cancelled_task_and_one_that_the_successor_has_already_do_not_come_as_new(owner, alice, bob, carol):
    cancelled = alice.send("bob", subject="Cancelled", kind="task")
    alice.revise(cancelled, "cancel")
    alice.send("bob", "carol", subject="Shared", kind="task")
    move(owner, bob, carol)
    assert (carol.subjects(), carol.mail().owed_count) == (["Shared"], 1)
    assert (bob.mail().unread_count, bob.subjects(), alice.delivery(cancelled).status) == (0, [], "cancelled")


def test_answers_to_what_the_former_had_asked_go_to_the_successor(owner, alice, bob, carol):
    question, task = bob.send("alice", kind="question"), bob.task("team", needs_acceptance=True)
    owner.disable(bob)
    move(owner, bob, carol)
    assert len(carol.obligations(side="owed_to_me").items) == 2
    alice.reply(question, "Yes.", recipient_ids=["bob"])
    alice.claim()
    alice.complete(task, result="The result")
    assert [item.preview for item in carol.mail().items] == ["Yes.", "The result"]
    assert carol.revise(task, "accept", None).status == "closed"
    assert [each.status for each in carol.obligations(side="owed_to_me", include_closed=True).items] == ["closed"] * 2


def test_claimed_and_blocked_tasks_go_on_and_what_waits_for_them_follows(owner, alice, bob, carol):
    first = alice.task("team", subject="First")
    alice.task("bob", subject="Second", after=[first.message_id])
    bob.claim()
    assert move(owner, bob, carol) == 2
    [item] = carol.mail().items
    carol.open(item)
    carol.complete(item, result="R")
    assert (item.subject, carol.subjects()) == ("First", ["Second"])


@pytest.mark.parametrize("transport", ["http"])
def test_a_backlog_of_many_steps_arrives_whole_and_in_order_with_one_notice(owner, alice, bob, carol):
    subjects = [f"Report {number}" for number in range(70)]
    for subject in subjects:
        alice.send("bob", subject=subject)
    fields = {"actor_id": bob.actor_id, "to_actor_id": carol.actor_id, "request_id": "once"}
    assert [owner.call("backlog.move", **fields).moved for _ in range(2)] == [70, 70]
    assert (carol.subjects(), len(alice.subjects())) == (subjects, 1)
