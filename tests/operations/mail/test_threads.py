import pytest

from tests.support.wire import refused


@pytest.fixture
def carol(owner):
    return owner.add("carol")


def test_a_reply_needs_no_recipient_and_no_subject(alice, bob, carol):
    sent = alice.send("bob", "carol")
    reply = alice.get(bob.reply(sent))
    assert (reply.recipient_ids, reply.subject) == ([alice.actor_id], "Re: Plan")
    assert (reply.thread_id, reply.in_reply_to) == (sent.thread_id, sent.message_id)
    assert bob.get(alice.reply(reply)).subject == "Re: Plan"
    assert carol.subjects(box="all") == ["Plan"]


def test_a_reply_to_the_longest_subject_stays_within_the_limit(alice, bob):
    reply = alice.get(bob.reply(alice.send("bob", subject="长" * 341)))
    assert reply.subject == "Re: " + "长" * 340


def test_a_follow_up_to_ones_own_message_goes_to_its_recipients(alice, bob):
    assert bob.get(alice.reply(alice.send("bob"))).recipient_ids == [bob.actor_id]


def test_a_reply_alone_signs_read_and_no_more(alice, bob):
    sent = alice.send("bob")
    bob.reply(sent)
    assert [receipt.stage for receipt in alice.delivery(sent).receipts] == ["read"]


@pytest.mark.parametrize(("stage", "state"), [("read", "READ"), ("processed", "CONSUMED")])
def test_a_reply_can_sign_what_it_answers(alice, bob, stage, state):
    sent = alice.send("bob")
    bob.reply(sent, ack=stage)
    assert alice.delivery(sent).state == state


def test_a_refused_reply_signs_nothing(owner, alice, bob):
    sent = alice.send("bob")
    with refused("NOT_FOUND"):
        bob.reply(sent, ack="read", recipient_ids=["nobody"])
    with refused("FORBIDDEN", "receipt.write"):
        owner.token_for(bob, ["message.send", "message.read"]).reply(sent, ack="read")
    with refused("INVALID_ARGUMENT", "in_reply_to"):
        bob.send("alice", ack="read")
    assert (alice.delivery(sent).state, alice.subjects()) == ("DELIVERY_PENDING", [])


def test_in_reply_to_fixes_the_thread(alice, bob):
    one, other = alice.send("bob"), alice.send("bob")
    assert one.thread_id != other.thread_id
    with refused("INVALID_ARGUMENT", "thread_id"):
        bob.reply(one, thread_id=other.thread_id)


def test_a_stranger_can_neither_reply_nor_post(alice, bob, carol):
    sent = alice.send("bob")
    with refused("NOT_FOUND"):
        carol.reply(sent)
    for thread_id in (sent.thread_id, "thr_unknown"):
        with refused("NOT_FOUND"):
            carol.send("alice", thread_id=thread_id)


def test_a_member_cannot_bring_a_stranger_in(alice, bob, carol):
    with refused("FORBIDDEN", "new thread"):
        bob.reply(alice.send("bob"), recipient_ids=["alice", "carol"])
    assert alice.subjects() == carol.subjects() == []


def test_the_owner_is_in_every_thread(owner, alice, bob):
    sent = alice.send("bob")
    assert bob.reply(sent, recipient_ids=["owner"]).thread_id == sent.thread_id
    assert owner.in_person().send("alice", thread_id=sent.thread_id).thread_id == sent.thread_id


def test_membership_lets_one_post_and_shows_no_earlier_mail(owner, alice, bob, carol):
    earlier = alice.send("bob")
    owner.call("thread.add_member", thread_id=earlier.thread_id, actor_id=carol.actor_id)
    carol.send("alice", subject="Joined", thread_id=earlier.thread_id)
    alice.send("carol", subject="Welcome", thread_id=earlier.thread_id)
    assert carol.subjects(box="all", thread_id=earlier.thread_id) == ["Joined", "Welcome"]
    with refused("NOT_FOUND"):
        carol.get(earlier)


def test_history_shows_earlier_mail_and_adds_no_feed_item(owner, alice, bob, carol):
    earlier = alice.send("bob", attachments=[{"filename": "plan.txt", "text": "A"}])
    owner.call("thread.add_member", thread_id=earlier.thread_id, actor_id=carol.actor_id, include_history=True)
    later = bob.send("alice", thread_id=earlier.thread_id)
    assert carol.download(carol.open(earlier).attachment_ids[0]) == b"A"
    assert carol.subjects(box="all") == carol.subjects(query="plan") == ["Plan"]
    assert (carol.feed().items, carol.mail().unread_count) == ([], 0)
    assert alice.delivery(earlier).state == "DELIVERY_PENDING"
    with refused("NOT_FOUND"):
        carol.get(later)


def test_replies_obey_grants_except_while_an_answer_is_owed(owner, alice):
    assistant = owner.add("assistant", "assistant")
    with refused("FORBIDDEN"):
        assistant.reply(alice.send("assistant"))
    question = alice.send("assistant", kind="question")
    assistant.reply(question)
    with refused("FORBIDDEN"):
        assistant.reply(question, "One more thing.")
    assistant.complete(alice.send("assistant", kind="task"), outcome="declined", note="No time.")
    assert len(alice.subjects()) == 2


def test_an_owed_answer_may_go_to_the_asker_alone(owner, alice, bob):
    assistant = owner.add("assistant", "assistant")
    with refused("FORBIDDEN"):
        assistant.reply(alice.send("assistant", "bob", kind="question"), recipient_ids=["alice", bob.actor_id])
