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
