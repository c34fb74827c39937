import pytest

from tests.support.timing import at_once, parked
from tests.support.wire import refused
from waypost.contract.errors import WaypostError

CHOICE = {"kind": "question", "expect": "choice", "body": {"text": "Deploy?", "options": ["Approve", "Reject"]}}


def test_only_one_of_its_options_closes_a_choice_and_only_once(alice, bob):
    asked = alice.send("bob", **CHOICE)
    assert "still owe the choice" in bob.reply(asked, "Hang on, checking").honest_note
    with refused("INVALID_ARGUMENT", "one of its options"):
        bob.complete(asked)
    assert alice.delivery(asked).status == "open"
    chosen = bob.reply(asked, "Reject\n", note="Tests are red.")
    seen = alice.delivery(asked)
    assert (seen.status, seen.option, seen.note, seen.chosen_by) == ("closed", "Reject", "Tests are red.", "bob")
    assert alice.get(chosen).note == "Tests are red."
    with refused("OBLIGATION_CLOSED"):
        bob.reply(asked, "Approve")
    bob.reply(asked, "Sorry about that.")


def test_of_two_racing_choices_one_counts(alice, bob):
    asked = alice.send("bob", **CHOICE)
    outcomes = at_once(lambda: bob.reply(asked, "Approve"), lambda: bob.reply(asked, "Reject"))
    assert sum(isinstance(outcome, WaypostError) for outcome in outcomes) == 1


@pytest.mark.parametrize("options", [None, ["Yes", "Yes "], ["Yes", " "]])
def test_a_choice_needs_distinct_options(alice, options):
    with refused("INVALID_ARGUMENT", "options"):
        alice.send(expect="choice", body={"text": "Deploy?", "options": options})


def test_an_asker_that_can_only_send_sees_the_choice_and_no_other_answer(owner):
    script, person = owner.add("ci", "report"), owner.in_person()
    choice, question = script.send(**CHOICE), script.send(kind="question")
    person.reply(choice, "Approve", note="Go.")
    person.reply(question, "Private")
    chosen, answered = (
        script.obligations(message_id=each.message_id, wait_seconds=1).answer for each in (choice, question)
    )
    assert (chosen.option, chosen.note, chosen["from"]) == ("Approve", "Go.", "owner")
    assert (answered.status, answered.text) == ("closed", None)


def test_a_send_waits_for_the_answer_to_that_question_alone(owner, alice, bob):
    first = alice.send("bob", **CHOICE)
    with parked(lambda **wait: alice.send("bob", request_id="second", **CHOICE, **wait), owner=owner) as sent:
        second = bob.mail().items[1]
        bob.reply(first, "Approve")
        bob.reply(second, "One moment")
        bob.reply(second, "Reject")
        answer = sent().answer
    assert (answer.option, answer.text, answer.status) == ("Reject", "Reject", "closed")
    assert alice.send("bob", request_id="second", wait_seconds=1, **CHOICE).answer == answer
    assert (len(bob.subjects(box="inbox")), alice.mail().unread_count) == (2, 3)


def test_a_wait_that_runs_out_carries_no_answer(alice, bob):
    assert "answer" not in alice.send("bob", kind="question", wait_seconds=0.05)
    with refused("INVALID_ARGUMENT", "asks for none"):
        alice.send("bob", wait_seconds=1)


def test_a_decline_is_the_answer_once_nobody_is_left_to_give_another(alice, bob, carol):
    asked = alice.send("bob", "carol", **CHOICE)

    def answer():
        return vars(alice.obligations(message_id=asked.message_id, wait_seconds=0.05)).get("answer")

    bob.call("obligation.complete", obligation_id=asked.message_id, outcome="declined", note="Not mine.")
    assert answer() is None
    carol.call("obligation.complete", obligation_id=asked.message_id, outcome="declined", note="Nor mine.")
    assert (answer().status, answer().text) == ("declined", "Not mine.")


def test_a_reopened_choice_keeps_its_options(alice, bob):
    asked = alice.send("bob", **CHOICE)
    bob.reply(asked, "Reject")
    alice.revise(asked, "reopen", "The tests pass now.")
    [again] = bob.mail().items
    bob.reply(again, "Approve")
    assert alice.delivery(again).option == "Approve"


def test_a_reply_signs_read_where_the_token_may_sign(owner, alice, bob):
    signed, unsigned = alice.send("bob", kind="question"), alice.send("bob", kind="question")
    bob.reply(signed)
    owner.token_for(bob, ["message.send", "message.read"]).reply(unsigned)
    assert [alice.delivery(each).state for each in (signed, unsigned)] == ["READ", "DELIVERY_PENDING"]


def test_a_disabled_agents_question_can_still_be_answered(owner, alice, bob):
    asked = alice.send("bob", kind="question")
    owner.disable(alice)
    bob.reply(asked)
    assert bob.mail().owed_count == 0
    with refused("NOT_FOUND"):
        bob.reply(asked, "And another thing.")


def test_an_option_with_a_forwarded_message_after_it_is_no_choice(alice, bob):
    question = alice.send("bob", kind="question", expect="choice", body={"text": "Ship?", "options": ["Yes", "No"]})
    bob.reply(question, "Yes", forward_id=alice.send("bob").message_id)
    assert alice.delivery(question).status == "open"


def test_a_wait_on_a_reopened_question_is_for_its_new_answer(alice, bob):
    asked = alice.send("bob", **CHOICE)
    bob.complete(asked, outcome="declined", note="Not now.")
    alice.revise(asked, "reopen", "Please.")
    assert "answer" not in alice.obligations(message_id=asked.message_id, wait_seconds=0.05)
    bob.reply(*bob.mail().items, "Approve")
    assert alice.obligations(message_id=asked.message_id, wait_seconds=1).answer.option == "Approve"


@pytest.mark.parametrize("transport", ["http"])
def test_a_successor_that_waits_for_a_read_receipt_is_woken_by_it(owner, alice, bob, carol):
    asked = alice.send("bob", expect="read")
    owner.call("backlog.move", actor_id=alice.actor_id, to_actor_id=carol.actor_id)
    with parked(lambda **wait: carol.obligations(message_id=asked.message_id, **wait), owner=owner) as waited:
        bob.open(asked)
        assert waited().answer.status == "closed"
