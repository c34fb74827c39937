import hashlib

import pytest

from tests.support.cast import every
from tests.support.timing import at_once
from tests.support.wire import refused
from waypost.contract.errors import WaypostError

RESULT = {"filename": "报告.md", "text": "All green."}


@pytest.fixture
def task(alice, bob):
    return alice.send("bob", kind="task")


def subjects(agent, **fields):
    return [each.subject for each in every(agent.obligations, limit=1, **fields)]


def test_one_call_says_what_i_owe_and_who_owes_me(alice, bob):
    alice.send("bob", subject="Task", kind="task")
    bob.send("alice", subject="Question", kind="question")
    alice.send("bob", subject="Info")
    assert subjects(alice) == subjects(bob) == ["Question", "Task"]
    assert (subjects(alice, side="owed_by_me"), subjects(alice, side="owed_to_me")) == (["Question"], ["Task"])
    assert subjects(alice, include_closed=True) == ["Info", "Question", "Task"]
    listed = bob.obligations(side="owed_by_me").items[0]
    assert (listed["from"], listed.to, listed.recipient_id, listed.expect) == ("alice", "bob", bob.actor_id, "result")
    assert (listed.due_at, listed.last_wake, listed.closed_by_message_id, listed.result) == (None,) * 4


def test_a_blank_reply_leaves_a_question_open_and_a_file_alone_answers_it(alice, bob):
    question = alice.send("bob", kind="question")
    assert "You still owe the answer" in bob.reply(question, " \n\u3000").honest_note
    assert alice.delivery(question).status == "open"
    bob.reply(question, "", attachments=[RESULT])
    assert alice.delivery(question).status == "closed"


def test_the_sender_sees_every_recipient_and_a_recipient_only_itself(owner, alice, bob):
    sent = alice.send("bob", "owner", kind="task")
    assert subjects(alice) == subjects(alice, message_id=sent.message_id) == ["Plan", "Plan"]
    assert bob.delivery(sent).to == "bob"
    with refused("NOT_FOUND"):
        owner.add("carol").obligations(message_id=sent.message_id)


def test_without_the_right_to_read_it_shows_only_what_is_owed_to_me_and_no_result(owner, alice, bob, task):
    bob.send("alice", subject="Private", kind="question")
    bob.complete(task, result=RESULT)
    sender_only = owner.token_for(alice, ["message.send"])
    assert subjects(sender_only, include_closed=True) == ["Plan"]
    assert (sender_only.delivery(task).status, sender_only.delivery(task).result) == ("closed", None)
    assert sender_only.revise(task, "reopen").result is None


def test_mail_that_expects_nothing_is_closed_at_once_and_still_advances(alice, bob):
    sent = alice.send("bob")
    assert alice.delivery(sent).status == "closed"
    assert bob.open(sent).obligation.state == "READ"


@pytest.mark.parametrize(("stage", "status"), [("received", "open"), ("read", "closed"), ("processed", "closed")])
def test_expecting_read_is_closed_by_read_or_a_later_stage(alice, bob, stage, status):
    sent = alice.send("bob", expect="read")
    bob.send("alice", thread_id=sent.thread_id)
    bob.ack(sent, stage)
    assert alice.delivery(sent).status == status


def test_a_question_is_closed_only_by_an_answer_to_its_asker(alice, bob):
    question = alice.send("bob", "owner", kind="question")
    bob.ack(question, "processed")
    bob.reply(question, kind="question")
    bob.reply(question, recipient_ids=["owner"])
    bob.send("alice", thread_id=question.thread_id)
    alice.reply(question)
    assert bob.delivery(question).status == "open"
    answer = bob.reply(question)
    assert (bob.delivery(question).status, bob.delivery(question).closed_by_message_id) == ("closed", answer.message_id)
    assert [each.to for each in alice.obligations(side="owed_to_me").items] == ["owner"]


def test_a_task_is_closed_by_complete_alone(alice, bob, task):
    bob.reply(task, kind="result", ack="processed", attachments=[RESULT])
    bob.ack(task, "audited")
    assert (alice.delivery(task).state, alice.delivery(task).status) == ("AUDITED", "open")


@pytest.mark.parametrize("inline", [True, False])
def test_one_call_binds_the_file_and_gives_its_sha256(alice, bob, task, inline):
    evidence = {"result": RESULT} if inline else {"result_ref": bob.upload(b"All green.", filename="报告.md").blob_id}
    ended = bob.complete(task, note="Here it is.", **evidence)
    assert (ended.status, ended.state) == ("closed", "CONSUMED")
    digest = hashlib.sha256(b"All green.").hexdigest()
    assert ended.result == {"blob_id": ended.result.blob_id, "filename": "报告.md", "size_bytes": 10, "sha256": digest}
    assert alice.delivery(task).result == ended.result
    assert alice.download(ended.result.blob_id) == b"All green."
    reply = alice.get(*alice.mail().items)
    assert (reply.message_id, reply.kind, reply.body.text) == (ended.closed_by_message_id, "result", "Here it is.")
    assert (reply.in_reply_to, reply.attachment_ids) == (task.message_id, [ended.result.blob_id])


def test_done_needs_a_sealed_file_of_ones_own_that_holds_something(alice, bob, task):
    shared = alice.upload(b"Not bob's")
    alice.send("bob", attachment_ids=[shared.blob_id])
    unsealed = bob.prepare(b"Unsealed")
    bob.put(unsealed, b"Unsealed")
    for code, evidence in [
        ("RESULT_REF_REQUIRED", {"note": "Trust me."}),
        ("RESULT_REF_NOT_FOUND", {"result_ref": "/tmp/report.md"}),
        ("RESULT_REF_NOT_FOUND", {"result_ref": shared.blob_id}),
        ("RESULT_REF_NOT_FOUND", {"result_ref": unsealed.blob_id}),
        ("RESULT_REF_EMPTY", {"result_ref": bob.upload(b"").blob_id}),
        ("RESULT_REF_EMPTY", {"result_ref": bob.upload("\ufeff \r\n\u3000".encode()).blob_id}),
        ("RESULT_REF_EMPTY", {"result_ref": bob.upload("\r\n".encode("utf-16")).blob_id}),
        ("RESULT_REF_EMPTY", {"result": {"filename": "a", "text": " \n"}}),
        ("RESULT_REF_EMPTY", {"result": {"filename": "a", "base64": ""}}),
        ("INVALID_ARGUMENT", {"result": RESULT, "result_ref": shared.blob_id}),
    ]:
        with refused(code):
            bob.complete(task, request_id="the-key-stays-free", **evidence)
    assert (alice.delivery(task).status, alice.delivery(task).state, alice.subjects()) == (
        "open",
        "DELIVERY_PENDING",
        [],
    )


@pytest.mark.parametrize("outcome", ["declined", "failed"])
def test_the_other_outcomes_need_a_note_and_sign_only_read(alice, bob, task, outcome):
    for note in (None, " "):
        with refused("INVALID_ARGUMENT", "note"):
            bob.complete(task, outcome=outcome, note=note)
    ended = bob.complete(task, outcome=outcome, note="No access.")
    assert (ended.status, ended.state, ended.result) == (outcome, "READ", None)
    assert [item.preview for item in alice.mail().items] == ["No access."]


@pytest.mark.parametrize("expect", ["read", "reply"])
def test_complete_ends_any_open_obligation(alice, bob, expect):
    sent = alice.send("bob", expect=expect)
    assert bob.complete(sent, outcome="declined", note="No.").status == "declined"
    assert bob.complete(alice.send("bob", expect=expect)).status == "closed"
    assert bob.mail().owed_count == 0


def test_an_ended_obligation_cannot_be_ended_again(alice, bob, task):
    first = bob.complete(task, result=RESULT, request_id="once")
    assert bob.complete(task, result=RESULT, request_id="once") == first
    for again in (lambda: bob.complete(task, result=RESULT), lambda: alice.revise(task, "cancel")):
        with refused("OBLIGATION_CLOSED"):
            again()


def test_of_racing_endings_exactly_one_holds(owner, alice, bob, task):
    outcomes = at_once(*[lambda: bob.complete(task, result=RESULT), lambda: alice.revise(task, "cancel")] * 3)
    assert [each.code for each in outcomes if isinstance(each, WaypostError)] == ["OBLIGATION_CLOSED"] * 5
    assert (len(owner.inspect("messages")), bob.mail().owed_count) == (2, 0)


def test_only_the_recipient_completes_and_only_the_asker_revises(owner, alice, bob, task):
    carol = owner.add("carol")
    for agent, code in ((alice, "FORBIDDEN"), (carol, "NOT_FOUND")):
        with refused(code):
            agent.complete(task, result=RESULT)
    for agent, code in ((bob, "FORBIDDEN"), (carol, "NOT_FOUND")):
        with refused(code):
            agent.revise(task, "cancel")


def test_cancelling_tells_the_recipient_in_the_thread(alice, bob, task):
    assert alice.revise(task, "cancel", "Not needed.").status == "cancelled"
    page = bob.mail(thread_id=task.thread_id)
    assert ([item.preview for item in page.items], page.owed_count) == (["Ready?", "Not needed."], 0)


def test_reopening_asks_anew_and_keeps_the_earlier_result(alice, bob, task):
    with refused("INVALID_ARGUMENT", "still open"):
        alice.revise(task, "reopen")
    first = bob.complete(task, result=RESULT)
    assert alice.revise(task, "reopen", "Page 2 is missing.", due_in_seconds=600).status == "reopened"
    assert (alice.delivery(task).result, alice.delivery(task).receipts) == (first.result, first.receipts)
    [again] = bob.obligations().items
    assert (again.state, again.expect, again.thread_id) == ("DELIVERY_PENDING", "result", task.thread_id)
    assert again.due_at > again.committed_at
    assert bob.get(again).body.text == "Page 2 is missing."
    assert bob.complete(again, result=RESULT).status == "closed"
    with refused("OBLIGATION_CLOSED"):
        alice.revise(task, "reopen")


def test_complete_and_cancel_work_when_the_other_party_is_disabled(owner, alice, bob, task):
    asked_of_alice = bob.send("alice", kind="task")
    owner.disable(alice)
    assert bob.complete(task, result=RESULT).status == "closed"
    assert bob.revise(asked_of_alice, "cancel").status == "cancelled"
