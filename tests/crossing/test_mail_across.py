"""Mail, questions and tasks between two linked Spaces."""

import hashlib
import re

import pytest

from tests.crossing.linked import notices
from tests.support.cast import large
from tests.support.process import wait_until
from tests.support.wire import as_model, refused


@pytest.mark.both_engines
def test_a_task_crosses_and_its_result_comes_back_bound_with_each_state_signed_by_its_own_signer(pair):
    alice, bob = pair.alice, pair.bob
    patch = {"filename": "fix.diff", "text": "+ one line"}
    sent = alice.task("bob@far", subject="Review", attachments=[patch], due_in_seconds=600, metadata={"pr": 7})
    assert sent.obligations[0].state == "DELIVERY_PENDING"
    asked = pair.delivery(alice, sent)
    assert (asked.state, asked.status, asked.to) == ("DELIVERED_CONFIRMED", "open", "bob@far")

    task = pair.latest(bob)
    bob.ack(task, "received")
    assert pair.delivery(alice, sent).state == "DELIVERED_CONFIRMED"
    opened = bob.open(task)
    assert (opened["from"], opened.subject, opened.metadata.pr) == ("alice@home", "Review", 7)
    assert task.outside and opened.outside and asked.outside
    assert opened.obligation.due_at == asked.due_at
    assert bob.download(opened.attachment_ids[0]) == b"+ one line"
    assert pair.delivery(alice, sent).state == "READ"
    assert [item.found_in.filename for item in bob.mail(query="line").items] == ["fix.diff"]

    review = large(b"Looks right.")
    bob.complete(task, result_ref=bob.upload(review, filename="review.md").blob_id, note="See the file.")
    bob.ack(task, "audited")
    done = pair.delivery(alice, sent)
    assert (done.status, done.state, done.result.sha256) == ("closed", "AUDITED", hashlib.sha256(review).hexdigest())
    assert alice.download(done.result.blob_id) == review
    result = alice.open(pair.latest(alice))
    assert (result["from"], result.in_reply_to, result.thread_id) == ("bob@far", sent.message_id, sent.thread_id)
    assert result.metadata.obligation_id == done.obligation_id


def test_a_reply_closes_a_question_and_both_sides_keep_one_thread(pair):
    sent = pair.alice.send("bob@far", kind="question")
    question = pair.latest(pair.bob)
    pair.bob.reply(question, "Yes.")
    assert pair.delivery(pair.alice, sent).status == "closed"
    pair.alice.send("bob@far", thread_id=sent.thread_id, subject="And another thing")
    assert pair.latest(pair.bob).thread_id == question.thread_id


@pytest.mark.slow
def test_a_choice_is_made_by_its_place_though_the_far_rules_changed_its_words(pair):
    pair.far.set_privacy(("literal", "Hydra"))
    sent = pair.alice.send("bob@far", expect="choice", body={"text": "Which?", "options": ["Wait", "Ship Hydra"]})
    question = pair.bob.open(pair.latest(pair.bob))
    assert "Hydra" not in question.body.options[1]
    pair.bob.reply(question, question.body.options[1], note="Tested.")
    chosen = pair.delivery(pair.alice, sent)
    assert (chosen.status, chosen.option, chosen.note) == ("closed", "Ship Hydra", "Tested.")


@pytest.mark.slow
def test_a_result_is_reopened_and_then_accepted_on_both_sides(pair):
    alice, bob = pair.alice, pair.bob
    sent = alice.task("bob@far", needs_acceptance=True)
    first = pair.latest(bob)
    bob.complete(first, result="Draft.")
    assert pair.delivery(alice, sent).status == "submitted"
    again = alice.revise(sent, "reopen", "Add tests.", due_in_seconds=60)
    second = pair.latest(bob)
    assert (bob.delivery(first).status, second.preview, second.status) == ("reopened", "Add tests.", "open")
    assert second.due_at
    bob.complete(second, result="With tests.")
    pair.settle()
    accepted = alice.call("obligation.revise", obligation_id=again.new_obligation_id, action="accept")
    assert alice.download(accepted.result.blob_id) == b"With tests."
    assert pair.delivery(bob, second).status == "closed"


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_groups_task_is_claimed_released_and_done_in_the_groups_name(pair):
    alice, dan, eve = pair.alice, pair.dan, pair.eve
    sent = alice.task("crew@far", needs_acceptance=True)
    assert pair.delivery(alice, sent).status == "unclaimed"
    task = dan.claim()
    dan.progress(task.obligation, note="Half done.")
    held = pair.delivery(alice, sent)
    assert (held.status, held.state, held.note) == ("open", "READ", "Half done.")
    dan.complete(task.obligation, outcome="released")
    assert pair.delivery(alice, sent).status == "unclaimed"
    assert [each.metadata.notice for each in notices(alice)] == ["task_released"]

    eve.claim()
    asked = eve.reply(task, "Which branch?", kind="question")
    question = pair.latest(alice)
    assert question["from"] == "crew@far"
    alice.reply(question, "main")
    assert pair.delivery(eve, asked).status == "closed"
    assert "main" not in [item.preview for item in dan.mail(box="all").items]

    eve.complete(task.obligation, result="Done.")
    pair.settle()
    again = alice.revise(sent, "reopen")
    pair.settle()
    assert alice.obligations(message_id=again.new_message_id).items[0].status == "open"
    alice.call("obligation.revise", obligation_id=again.new_obligation_id, action="reassign")
    pair.settle()
    dan.complete(dan.claim().obligation, result="Done again.")
    pair.settle()
    assert alice.obligations(message_id=again.new_message_id).items[0].status == "submitted"
    mail = [alice.get(item) for item in alice.mail(box="all").items]
    assert not re.search(r"\b(dan|eve)\b", repr([alice.describe(), alice.obligations(include_closed=True), mail]))


@pytest.mark.slow
def test_a_stalled_task_is_freed_by_its_far_asker(pair):
    sent = pair.alice.task("crew@far")
    pair.settle()
    for _ in range(3):
        assert pair.dan.claim(lease_seconds=1, wait_seconds=30)
        wait_until(lambda: not pair.dan.obligations(side="owed_by_me").items)
    assert pair.delivery(pair.alice, sent).status == "stalled"
    pair.alice.revise(sent, "reopen")
    assert pair.eve.claim(wait_seconds=30)
    assert pair.delivery(pair.alice, sent).status == "open"


@pytest.mark.slow
def test_one_members_refusal_is_not_its_groups(pair):
    sent = pair.alice.send("crew@far", kind="question")
    pair.dan.complete(pair.latest(pair.dan), outcome="declined", note="Not mine.")
    assert pair.delivery(pair.alice, sent).status == "open"
    pair.eve.complete(pair.eve.mail().items[0], outcome="declined", note="Nor mine.")
    assert pair.delivery(pair.alice, sent).status == "declined"
    again = pair.alice.revise(sent, "reopen", "Please look again.")
    pair.dan.reply(pair.latest(pair.dan), "It is fine.")
    pair.settle()
    assert pair.alice.obligations(message_id=again.new_message_id).items[0].status == "closed"


@pytest.mark.slow
def test_a_task_is_cancelled_and_reassigned_in_both_directions(pair):
    alice, bob = pair.alice, pair.bob
    sent = alice.task("bob@far")
    task = pair.latest(bob)
    alice.revise(sent, "cancel", "No longer needed.")
    assert (pair.delivery(bob, task).status, pair.latest(bob).preview) == ("cancelled", "No longer needed.")

    sent = alice.task("bob@far")
    task = pair.latest(bob)
    alice.revise(sent, "reassign", None, to="carol")
    assert (pair.delivery(bob, task).status, pair.latest(bob).preview) == (
        "cancelled",
        "This went on to another. If you were working on it, stop.",
    )

    moved = alice.revise(alice.task("carol", subject="Port it"), "reassign", to="crew@far")
    pair.settle()
    assert alice.obligations(message_id=moved.new_message_id).items[0].status == "unclaimed"
    task = pair.dan.claim()
    assert (task.subject, vars(task.metadata)) == ("Port it", {})


@pytest.mark.slow
def test_only_the_askers_server_tells_of_a_missed_deadline(pair):
    far_owner = pair.far.in_person()
    pair.alice.task("bob@far", due_in_seconds=1)
    wait_until(lambda: notices(pair.alice))
    assert pair.latest(pair.bob).status == "overdue"
    assert notices(pair.bob) == notices(far_owner) == []


@pytest.mark.slow
def test_what_the_far_rules_refuse_comes_back_as_one_notice_and_ends(pair):
    pair.far.set_privacy(("literal", "Hydra"), mode="block")
    sent = pair.alice.task("bob@far", text="About Hydra")
    failed = pair.delivery(pair.alice, sent)
    assert (failed.status, failed.state) == ("failed", "DELIVERY_PENDING")
    [notice] = notices(pair.alice)
    assert (notice.metadata.code, notice.thread_id) == ("PRIVACY_BLOCKED", sent.thread_id)
    assert "a rule matches in text" in notice.body.text
    assert pair.bob.mail(box="all").items == []

    sent = pair.alice.task("bob@far")
    task = pair.latest(pair.bob)
    pair.alice.revise(sent, "cancel", "Hydra is off.")
    assert pair.delivery(pair.bob, task).status == "cancelled"
    assert "Hydra" not in pair.latest(pair.bob).preview


@pytest.mark.slow
def test_a_refused_result_is_owed_again_and_our_rules_apply_on_the_way_out(pair):
    pair.home.set_privacy(("literal", "Hydra"), mode="block")
    with refused("PRIVACY_BLOCKED"):
        pair.alice.send("bob@far", text="Hydra")
    sent = pair.alice.task("bob@far")
    task = pair.latest(pair.bob)
    pair.bob.complete(task, result="Hydra works.")
    assert (pair.delivery(pair.bob, task).status, pair.alice.delivery(sent).status) == ("open", "open")
    assert "You owe" in notices(pair.bob)[0].body.text
    pair.home.set_privacy(("literal", "Hydra"))
    pair.bob.complete(task, result="Hydra still works.")
    result = pair.delivery(pair.alice, sent).result
    content = pair.alice.download(result.blob_id)
    assert b"Hydra" not in content and hashlib.sha256(content).hexdigest() == result.sha256


@pytest.mark.slow
def test_the_owner_of_the_side_that_was_asked_can_only_cancel(pair):
    sent = pair.alice.task("bob@far")
    task = pair.latest(pair.bob)
    with pair.far.client() as owner, owner.as_actor() as in_person:
        with refused("FORBIDDEN", "asked from another server"):
            in_person.revise(task.obligation_id, action="reassign", to="dan")
        in_person.revise(task.obligation_id, action="cancel", note="Bob is needed here.")
    assert pair.delivery(pair.alice, sent).status == "cancelled"
    [told] = pair.alice.mail().items
    assert told["from"] == "waypost" and "Bob" not in pair.alice.get(told).body.text


@pytest.mark.slow
def test_an_owner_who_is_not_shared_cancels_without_her_words(pair):
    sent = pair.alice.task("bob@far")
    task = pair.latest(pair.bob)
    with pair.home.client() as owner, owner.as_actor() as in_person:
        in_person.revise(sent.message_id, action="cancel", note="Between us.")
    assert pair.delivery(pair.bob, task).status == "cancelled"
    assert pair.latest(pair.bob).preview == "This was withdrawn on its asker's server. Stop work on it."


@pytest.mark.slow
def test_a_model_is_told_what_is_outside_and_nothing_of_what_is_not(pair):
    alice = pair.alice
    pair.carol.task("alice")
    pair.bob.task("alice@home")
    pair.settle()
    for tool in ("mail.list", "obligation.list"):
        items = as_model(alice.url, alice.token, tool, {}).items
        assert {item["from"]: "outside" in item for item in items} == {"carol": False, "bob@far": True}
