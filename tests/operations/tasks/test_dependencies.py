import pytest

from tests.support.process import wait_until
from tests.support.timing import parked
from tests.support.wire import refused

KEY = "sk-abcdefghijklmnop1234"


def after(*tasks):
    return {"after": [task.message_id for task in tasks]}


def test_a_task_is_blocked_until_all_that_it_waits_for_are_done(owner, alice, bob, carol):
    first, second = alice.task("bob"), alice.task("bob")
    task = alice.task("team", **after(first, second))
    bob.complete(first, result="The schema")
    assert (alice.delivery(task).status, carol.claim(), carol.mail().claimable_count) == ("blocked", None, 0)
    with refused("TASK_BLOCKED"):
        carol.claim(message_id=task.message_id)
    with parked(carol.claim, owner=owner) as taken:
        bob.complete(second, result="The API")
        inputs = taken().inputs
    assert [(each.message_id, each.preview) for each in inputs] == [
        (first.message_id, "The schema"),
        (second.message_id, "The API"),
    ]
    assert carol.download(inputs[0].result.blob_id) == b"The schema"
    assert [item.message_id for item in carol.mail(query="schema").items] == [inputs[0].result_message_id]


def test_a_blocked_task_for_one_agent_reaches_its_unread_mail_only_when_it_can_start(alice, bob, carol):
    first = alice.task("bob")
    task = alice.task("carol", **after(first))
    assert (carol.mail().unread_count, carol.mail().owed_count) == (0, 0)
    assert [each.status for each in carol.obligations().items] == ["blocked"]
    with refused("TASK_BLOCKED"):
        carol.complete(task, result="Too early")
    with parked(carol.mail) as woken:
        done = bob.complete(first, result="The schema")
        assert [item.message_id for item in woken().items] == [task.message_id]
    assert (carol.mail().owed_count, carol.download(done.result.blob_id)) == (1, b"The schema")


def test_a_program_that_collected_a_blocked_task_hears_when_it_can_start(alice, bob, carol):
    first = alice.task("bob")
    carol.ack(alice.task("carol", **after(first)), "received")
    cursor = carol.feed().next_cursor
    bob.complete(first, result="R")
    [item] = carol.feed(cursor=cursor).items
    assert carol.call("message.get", message_id=item.resource_id).metadata.notice == "task_ready"


@pytest.mark.parametrize("ending", ["failed", "cancel"])
def test_the_asker_is_told_once_when_what_its_tasks_wait_for_will_not_be_done(alice, bob, carol, ending):
    first = alice.task("bob")
    tasks = [alice.task("team", **after(first)) for _ in range(2)]
    alice.revise(first, ending) if ending == "cancel" else bob.complete(first, outcome=ending, note="No.")
    [notice] = alice.mail(**{"from": "waypost"}).items
    assert (alice.open(notice).metadata.needed_message_id, carol.claim()) == (first.message_id, None)
    again = alice.revise(first, "reopen", "Try again.")
    bob.call("obligation.complete", obligation_id=again.new_message_id, result="At last")
    assert [alice.delivery(task).status for task in tasks] == ["unclaimed"] * 2


def test_dependants_wait_for_a_result_to_be_accepted(alice, bob, carol):
    first = alice.task("bob", needs_acceptance=True)
    task = alice.task("team", **after(first))
    assert (bob.complete(first, result="Draft").status, carol.claim()) == ("submitted", None)
    alice.revise(first, "accept", None)
    assert carol.claim().message_id == task.message_id


def test_reopening_a_task_blocks_again_the_dependants_that_nobody_has_claimed(alice, bob):
    first = alice.task("bob")
    task = alice.task("team", **after(first))
    bob.complete(first, result="Wrong")
    alice.revise(first, "reopen")
    assert (alice.delivery(task).status, bob.claim()) == ("blocked", None)


@pytest.mark.parametrize("transport", ["http"])
def test_more_dependants_than_one_transaction_looks_at_all_become_free(alice, bob):
    first = alice.task("bob")
    for _ in range(70):
        alice.task("team", **after(first))
    bob.complete(first, result="R")
    wait_until(lambda: bob.mail().claimable_count == 70)


def test_after_names_only_tasks_whose_results_the_sender_may_read(owner, alice, bob, carol):
    with refused("NOT_FOUND"):
        carol.task("team", **after(alice.task("bob")))
    with refused("FORBIDDEN", "result you may not read"):
        carol.task("team", **after(alice.task("team")))
    with refused("FORBIDDEN", "result you may not read"):
        owner.token_for(alice, ["message.send"]).task("team", **after(alice.task("bob")))
    with refused("INVALID_ARGUMENT", "no task"):
        alice.task("team", **after(alice.send("bob")))
    cancelled = alice.task("bob")
    alice.revise(cancelled, "cancel")
    with refused("INVALID_ARGUMENT", "would never start"):
        alice.task("team", **after(cancelled))


def test_a_result_that_the_privacy_rules_match_is_kept_from_a_selected_worker(owner, alice, bob, carol):
    owner.set_privacy("credential", all_agents=False, actor_ids=[carol.actor_id])
    secret, clean = alice.task("bob"), alice.task("bob")
    task = alice.task("carol", **after(secret, clean))
    done = bob.complete(secret, result=f"The key is {KEY}")
    bob.complete(clean, result="No key here")
    opened = carol.open(task)
    assert ([each.preview for each in opened.inputs], opened.inputs_withheld) == (["No key here"], 1)
    with refused("NOT_FOUND"):
        carol.download(done.result.blob_id)


def test_reopening_a_task_blocks_again_a_dependant_that_its_one_recipient_has_not_read(alice, bob, carol):
    first = alice.task("bob")
    unread, begun = (alice.task("carol", **after(first)) for _ in range(2))
    bob.complete(first, result="Wrong")
    carol.open(begun)
    again = alice.revise(first, "reopen")
    assert ([alice.delivery(task).status for task in (unread, begun)], carol.subjects()) == (["blocked", "open"], [])
    bob.call("obligation.complete", obligation_id=again.new_message_id, result="Right")
    assert [each.preview for each in carol.open(*carol.mail().items).inputs] == ["Right"]


def test_whoever_a_task_was_taken_from_does_not_get_the_results_that_it_waited_for(owner, alice, bob, carol):
    first, dave = alice.task("bob"), owner.add("dave")
    moved, cancelled = (alice.task("carol", **after(first)) for _ in range(2))
    alice.revise(moved, "reassign", to="dave")
    alice.revise(cancelled, "cancel")
    done = bob.complete(first, result="For dave")
    for task in (moved, cancelled):
        assert not vars(carol.open(task)).get("inputs")
    with refused("NOT_FOUND"):
        carol.download(done.result.blob_id)
    assert dave.download(done.result.blob_id) == b"For dave"


def test_a_task_that_waits_for_two_which_a_move_made_one_can_still_be_passed_on(owner, alice, bob, carol):
    shared, dave = alice.task("bob", "carol"), owner.add("dave")
    task = alice.task("bob", **after(shared))
    owner.call("backlog.move", actor_id=bob.actor_id, to_actor_id=carol.actor_id)
    [copy] = [each for each in carol.obligations().items if each.status == "blocked"]
    alice.revise(copy, "reassign", to="dave")
    carol.complete(carol.delivery(shared), result="Once")
    assert [each.preview for each in dave.open(*dave.mail().items).inputs] == ["Once"]
    assert alice.delivery(task).status == "moved"


@pytest.mark.parametrize("transport", ["http"])
def test_a_send_that_would_tie_too_many_tasks_together_is_refused(owner, alice):
    for number in range(32):
        owner.add(f"worker-{number}")
    first = alice.task("team", assign="each")
    with refused("RESOURCE_LIMIT", "1,000"):
        alice.task("team", assign="each", **after(first))
    assert alice.task("team", **after(first)).obligations[0].status == "blocked"


def test_an_observer_cannot_pass_on_a_result_that_it_only_watches(owner, alice, bob, carol):
    task = alice.task("bob")
    bob.complete(task, result="R")
    with refused("FORBIDDEN", "pass on"):
        owner.token_for(carol, ["message.send", "message.read", "space.observe"]).task("team", **after(task))


def sent_back_and_released(asker, worker, result):
    task = asker.task("team")
    worker.claim()
    worker.complete(task, result=result)
    first = asker.delivery(task).result
    again = asker.revise(task, "reopen").new_message_id
    assert "inputs" not in vars(worker.call("message.open", message_id=again))
    worker.call("obligation.complete", obligation_id=again, outcome="released")
    return task, first


def test_whoever_takes_over_a_task_that_was_sent_back_gets_the_result_to_mend(owner, alice, bob, carol):
    dave = owner.add("dave")
    task, first = sent_back_and_released(alice, bob, "On the branch api")
    [given] = carol.claim().inputs
    assert (given.message_id, given.sent_back, given.preview) == (task.message_id, True, "On the branch api")
    assert carol.download(given.result.blob_id) == b"On the branch api"
    with refused("NOT_FOUND"):
        dave.download(first.blob_id)


def test_the_privacy_rules_see_a_result_that_was_sent_back(owner, alice, bob, carol):
    owner.set_privacy("credential", all_agents=False, actor_ids=[carol.actor_id])
    _, first = sent_back_and_released(alice, bob, f"The key is {KEY}")
    assert carol.claim().inputs_withheld == 1
    with refused("NOT_FOUND"):
        carol.download(first.blob_id)
