from types import SimpleNamespace

import pytest

from tests.support.wire import refused


def anew(revised):
    return SimpleNamespace(message_id=revised.new_message_id)


def test_a_result_is_not_done_until_its_asker_accepts_it(alice, bob):
    task = alice.task("team", needs_acceptance=True)
    bob.claim()
    assert (bob.complete(task, result="Draft").status, bob.mail().owed_count) == ("submitted", 0)
    assert [each.status for each in alice.obligations().items] == ["submitted"]
    with refused("FORBIDDEN", "Only its asker"):
        bob.revise(task, "accept")
    assert (alice.revise(task, "accept", None).status, bob.mail().unread_count) == ("closed", 0)
    with refused("OBLIGATION_CLOSED"):
        alice.revise(task, "accept")


def test_a_reopened_task_goes_back_to_its_worker_under_a_lease_and_still_needs_acceptance(alice, bob, carol):
    task = alice.task("team", needs_acceptance=True)
    bob.claim()
    bob.complete(task, result="Draft")
    again = anew(alice.revise(task, "reopen", "Add tests."))
    [item] = bob.mail().items
    owed = bob.open(item).obligation
    assert (item.message_id, owed.holder, owed.needs_acceptance, carol.claim()) == (again.message_id, "bob", True, None)
    bob.complete(item, outcome="released")
    assert carol.claim().in_reply_to == task.message_id
    assert carol.complete(item, result="With tests").status == "submitted"


def test_reassigning_gives_the_task_and_its_notes_to_another_and_stops_the_holder(alice, bob, carol):
    task = alice.task("team", text="Port it.", due_in_seconds=600)
    bob.claim()
    bob.progress(task, note="Half way.")
    bob.reserve("src/")
    moved = alice.revise(task, "reassign", "Carol knows this code.", to="carol")
    opened = carol.open(anew(moved))
    assert (moved.status, opened.body.text, opened.obligation.due_at) == ("moved", "Port it.", moved.due_at)
    assert [note.text for note in opened.obligation.notes] == ["Half way.", "Carol knows this code."]
    assert ([item.preview for item in bob.mail().items], bob.mail().owed_count) == (["Carol knows this code."], 0)
    carol.reserve("src/")
    with refused("OBLIGATION_CLOSED"):
        bob.complete(task, result="Too late")


def test_reassigning_to_nobody_frees_a_groups_task_and_a_direct_one_can_go_to_a_group(alice, bob, carol):
    task = alice.task("team")
    bob.claim()
    assert alice.revise(task, "reassign", None).status == "unclaimed"
    with refused("INVALID_ARGUMENT", "Claim it first"):
        bob.complete(task, result="Too late")
    direct = alice.task("bob")
    with refused("INVALID_ARGUMENT", "`to` is required"):
        alice.revise(direct, "reassign")
    moved = alice.revise(direct, "reassign", to="team")
    assert [carol.claim().message_id for _ in range(2)] == [task.message_id, moved.new_message_id]


def test_a_task_is_not_reassigned_to_its_asker_its_holder_or_someone_who_cannot_read(owner, alice, bob):
    task = alice.task("bob")
    owner.add("reporter", "report")
    for to, reason in (("alice", "asked for this"), ("bob", "has this already"), ("reporter", "read mail")):
        with refused("INVALID_ARGUMENT", reason):
            alice.revise(task, "reassign", to=to)


def test_cancelling_a_free_task_tells_nobody(alice, bob):
    assert alice.revise(alice.task("team"), "cancel").status == "cancelled"
    page = bob.mail()
    assert (page.unread_count, page.claimable_count, bob.claim()) == (0, 0, None)


def test_a_messages_id_serves_for_an_obligations_unless_it_has_several(alice, bob, carol):
    task = alice.task("bob", "carol")
    assert bob.call("obligation.complete", obligation_id=task.message_id, result="R").to == "bob"
    with refused("INVALID_ARGUMENT", "2 recipients"):
        alice.call("obligation.revise", obligation_id=task.message_id, action="reopen", note="N")


def test_cancelling_a_message_ends_it_for_all_who_still_owe_it(owner, alice, bob, carol):
    dave = owner.add("dave")
    asked = alice.send("bob", "carol", "dave", kind="question")
    bob.reply(asked)
    cancel = {"obligation_id": asked.message_id, "action": "cancel", "note": "Settled."}
    with refused("FORBIDDEN", "Only its asker"):
        carol.call("obligation.revise", **cancel)
    assert alice.call("obligation.revise", **cancel).status == "cancelled"
    ended = {each.to: each.status for each in alice.obligations(message_id=asked.message_id).items}
    assert ended == {"bob": "closed", "carol": "cancelled", "dave": "cancelled"}
    told = [[item.preview for item in agent.mail().items].count("Settled.") for agent in (bob, carol, dave)]
    assert told == [0, 1, 1]
    with refused("OBLIGATION_CLOSED"):
        alice.call("obligation.revise", **cancel | {"note": "Again."})

    blocked = alice.task("bob", "carol", after=[alice.task("dave").message_id])
    alice.call("obligation.revise", **cancel | {"obligation_id": blocked.message_id})
    assert [each.status for each in alice.obligations(message_id=blocked.message_id).items] == ["cancelled"] * 2


def test_erasing_a_task_or_its_result_leaves_no_copy_in_notes_or_in_the_message_that_quotes_it(owner, alice, bob):
    task = alice.task("team")
    bob.claim()
    bob.progress(task, note="The password is hunter2")
    done = bob.complete(task, result="It was hunter2")
    owner.call("erase", blob_id=done.result.blob_id, reason="A leak")
    assert ([item.preview for item in alice.mail().items], alice.mail(query="hunter2").items) == (["[erased]"], [])
    owner.call("erase", message_id=task.message_id, reason="A leak")
    assert alice.delivery(task).note == "[erased]"


def test_a_reopened_task_goes_to_its_group_if_its_worker_has_left_that(owner, alice, bob, carol):
    task = alice.task("team")
    bob.claim()
    bob.complete(task, result="Draft")
    owner.call("group.change", group_id="team", remove=["bob"])
    again = alice.revise(task, "reopen")
    assert (bob.mail().owed_count, carol.claim().message_id) == (0, again.new_message_id)


def test_a_result_can_be_sent_back_to_its_worker_after_its_group_was_removed(owner, alice, bob):
    owner.call("group.create", handle="crew", member_ids=["bob"])
    task = alice.task("crew", needs_acceptance=True)
    bob.claim()
    bob.complete(task, result="Draft")
    owner.call("group.remove", group_id="crew")
    again = bob.open(anew(alice.revise(task, "reopen"))).obligation
    assert (again.status, "holder" in again) == ("open", False)


def test_reopening_a_task_for_any_of_several_needs_a_grant_to_write_to_them(owner, alice, bob, carol):
    task = alice.task("bob", "carol", assign="any")
    bob.claim()
    bob.complete(task, result="Draft")
    with refused("FORBIDDEN", "no grant"):
        owner.token_for(alice, recipient_ids=[owner.actor_id]).revise(task, "reopen")
    assert alice.revise(task, "reopen").status == "reopened"


def test_whoever_is_given_a_reopened_task_can_read_what_was_first_asked(owner, alice, bob, carol):
    owner.set_privacy("credential", all_agents=False, actor_ids=[carol.actor_id])
    task, secret = alice.task("bob", text="Port it."), alice.task("bob", text="Use sk-abcdefghijklmnop1234")
    for each in (task, secret):
        bob.complete(each, outcome="declined", note="Not mine.")
    again, secret_again = (alice.delivery(anew(alice.revise(each, "reopen", "Try again."))) for each in (task, secret))
    copy = carol.open(anew(alice.revise(again, "reassign", None, to="carol")))
    assert (copy.body.text, copy.in_reply_to, carol.get(task).body.text) == ("Try again.", task.message_id, "Port it.")
    with refused("PRIVACY_BLOCKED"):
        alice.revise(secret_again, "reassign", to="carol")


@pytest.mark.parametrize(("action", "fields"), [("reopen", {}), ("reassign", {"to": "carol"})])
def test_a_call_on_a_replaced_task_names_the_one_in_its_place(alice, bob, carol, action, fields):
    task = alice.task("bob")
    if action == "reopen":
        bob.complete(task, result="Draft")
    successor_id = alice.revise(task, action, **fields).new_obligation_id
    for call in (lambda: bob.complete(task, result="Again"), lambda: alice.revise(task, "accept")):
        with refused("OBLIGATION_CLOSED", successor_id) as refusal:
            call()
        assert refusal.value.details["successor_id"] == successor_id


def test_reassigning_a_failed_task_says_to_reopen_it_first_and_that_works(alice, bob, carol):
    task = alice.task("team")
    bob.claim()
    bob.complete(task, outcome="failed", note="No disk.")
    with refused("OBLIGATION_CLOSED", "Reopen it first"):
        alice.revise(task, "reassign", to="carol")
    again = alice.revise(task, "reopen").new_message_id
    alice.call("obligation.revise", obligation_id=again, action="reassign", to="carol")
    assert carol.mail().owed_count == 1


@pytest.mark.parametrize(("needs_acceptance", "saying"), [(True, "no result yet"), (False, "Only a task with")])
def test_accepting_with_no_result_says_whether_one_will_come(alice, bob, needs_acceptance, saying):
    with refused("INVALID_ARGUMENT", saying):
        alice.revise(alice.task("bob", needs_acceptance=needs_acceptance), "accept")


def test_a_disabled_agents_failed_task_can_be_reopened_and_given_to_another(owner, alice, bob, carol):
    task = alice.task("bob")
    waiting = alice.task("team", after=[task.message_id])
    bob.complete(task, outcome="failed", note="Out of memory.")
    owner.disable(bob)
    again = alice.revise(task, "reopen", "Try with less.")
    moved = alice.call("obligation.revise", obligation_id=again.new_message_id, action="reassign", to="carol")
    carol.call("obligation.complete", obligation_id=moved.new_message_id, result="R")
    assert alice.delivery(waiting).status == "unclaimed"


def test_erasing_the_message_that_stopped_a_holder_erases_the_same_words_on_the_task(owner, alice, bob, carol):
    moved = anew(alice.revise(alice.task("bob"), "reassign", "The password is hunter2", to="carol"))
    [told] = bob.mail(query="hunter2").items
    owner.call("erase", message_id=told.message_id, reason="A leak")
    assert carol.delivery(moved).note == "[erased]"
