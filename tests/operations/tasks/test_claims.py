import pytest

from tests.support.timing import at_once, parked
from tests.support.wire import refused


def test_a_task_to_a_group_is_one_obligation_in_nobodys_unread(alice, bob, carol):
    task = alice.task("team")
    assert [(each.status, each.to) for each in alice.obligations().items] == [("unclaimed", "team")]
    pages = [agent.mail() for agent in (alice, bob, carol)]
    assert [(page.unread_count, page.owed_count, page.claimable_count) for page in pages] == [
        (0, 0, 0),
        (0, 0, 1),
        (0, 0, 1),
    ]
    assert [each.message_id for each in bob.obligations(side="claimable").items] == [task.message_id]
    assert (alice.claim(), alice.obligations(side="claimable").items) == (None, [])


def test_a_worker_takes_the_oldest_task_and_finishes_it_in_two_calls(alice, bob):
    first, _ = alice.task("team", text="Write the parser."), alice.task("team")
    taken = bob.claim()
    assert (taken.message_id, taken.body.text) == (first.message_id, "Write the parser.")
    assert (taken.obligation.holder, taken.obligation.state, taken.obligation.group) == ("bob", "READ", "team")
    done = bob.call("obligation.complete", obligation_id=taken.message_id, result="It parses.\nAll tests pass.")
    assert (done.status, done.result.filename) == ("closed", "result.txt")
    [result] = alice.mail().items
    assert result.preview == "It parses. All tests pass."
    assert alice.download(done.result.blob_id) == b"It parses.\nAll tests pass."
    assert (bob.mail().owed_count, bob.mail().claimable_count) == (0, 1)


def test_racing_workers_each_get_a_task_of_their_own(owner, alice):
    workers = [owner.add(f"worker-{number}") for number in range(6)]
    tasks = [alice.task("team") for _ in range(4)]
    taken = at_once(*(worker.claim for worker in workers))
    assert sorted(each.message_id for each in taken if each) == [task.message_id for task in tasks]


def test_taking_or_completing_what_another_holds_names_the_holder(alice, bob, carol):
    task = alice.task("team")
    bob.claim()
    for attempt in (
        lambda: carol.claim(message_id=task.message_id),
        lambda: carol.complete(task, result="Mine"),
        lambda: carol.progress(task),
    ):
        with refused("CLAIMED", "@bob"):
            attempt()


def test_a_task_must_be_claimed_before_it_is_completed(alice, bob):
    with refused("INVALID_ARGUMENT", "Claim it first"):
        bob.complete(alice.task("team"), result="Unasked")


def test_a_retried_claim_gets_the_same_task_and_an_empty_one_uses_up_no_key(alice, bob):
    assert bob.claim(request_id="k") is None
    first, _ = alice.task("team"), alice.task("team")
    assert [bob.claim(request_id="k", wait_seconds=wait).message_id for wait in (0, 1)] == [first.message_id] * 2
    bob.complete(first, result="Done")
    assert bob.claim(request_id="k").obligation.status == "closed"
    assert bob.mail().claimable_count == 1


def test_a_waiting_claim_gets_the_next_task(owner, alice, bob):
    with parked(bob.claim, owner=owner) as taken:
        task = alice.task("team")
        assert taken().message_id == task.message_id


def test_each_gives_every_member_a_task_of_its_own(alice, bob, carol):
    assert len(alice.task("team", assign="each").obligations) == 2
    assert [(agent.mail().owed_count, agent.claim()) for agent in (bob, carol)] == [(1, None)] * 2


def test_any_one_of_several_named_recipients_may_claim(owner, alice, bob, carol):
    other = owner.add("dave")
    tasks = [alice.task("bob", "carol", assign="any") for _ in range(2)]
    assert (other.claim(), [group.handle for group in owner.call("group.list").items]) == (None, ["team"])
    assert [agent.claim().message_id for agent in (carol, bob)] == [task.message_id for task in tasks]
    assert bob.mail(box="inbox").items[0].to == ["bob", "carol"]
    with refused("NOT_FOUND"):
        other.claim(message_id=tasks[0].message_id)


def test_only_a_task_goes_to_whoever_is_free(alice, bob):
    with refused("INVALID_ARGUMENT", "Only a task"):
        alice.send("team", assign="any")


def test_a_claimed_task_is_found_as_the_holders_mail_and_stays_out_of_its_feed(alice, bob):
    task = alice.task("team", text="Refactor the tokenizer")
    bob.claim()
    assert [item.message_id for item in bob.mail(box="inbox", query="tokenizer").items] == [task.message_id]
    assert bob.feed().items == []


def test_a_follow_up_goes_to_the_holder_and_its_question_to_the_asker(alice, bob, carol):
    task = alice.task("team")
    bob.claim()
    assert [each.recipient_id for each in alice.reply(task, "Also the docs.").obligations] == [bob.actor_id]
    assert [each.recipient_id for each in bob.reply(task, "Which?", kind="question").obligations] == [alice.actor_id]


def test_other_members_see_who_holds_a_task_but_not_its_result(alice, bob, carol):
    task = alice.task("team")
    bob.claim()
    assert carol.open(task).obligation.holder == "bob"
    done = bob.complete(task, result="Private")
    assert (carol.delivery(task).result, carol.open(task).obligation.result) == (None, None)
    with refused("NOT_FOUND"):
        carol.download(done.result.blob_id)


@pytest.mark.parametrize("transport", ["http"])
def test_a_free_task_is_offered_to_one_idle_member_at_a_time(owner, alice, bob, carol):
    busy = owner.add("dave")
    alice.task("team")
    busy.claim()
    task = alice.task("team")
    offered = [agent.call("task.offer").message_id for agent in (busy, bob, carol, bob)]
    assert offered == [None, task.message_id, None, None]
    bob.call("wake.start", adapter="command", message_ids=[task.message_id])
    assert alice.delivery(task).last_wake.adapter == "command"


@pytest.mark.parametrize("transport", ["http"])
def test_a_member_that_is_being_woken_leaves_the_next_task_to_another(alice, bob, carol):
    first, second = alice.task("team"), alice.task("team")
    offered = [agent.call("task.offer").message_id for agent in (bob, bob, carol)]
    assert offered == [first.message_id, None, second.message_id]


@pytest.mark.parametrize("transport", ["http"])
def test_a_claim_that_is_refused_for_its_offset_leaves_the_task_free(alice, bob):
    task = alice.task("team", text="Short.")
    with refused("INVALID_ARGUMENT", "`offset`"):
        bob.call("task.claim", message_id=task.message_id, offset=100)
    assert alice.delivery(task).status == "unclaimed"


@pytest.mark.parametrize("transport", ["http"])
def test_a_claimed_task_shows_no_wake_but_its_holders(alice, bob, carol):
    first, second = alice.task("team"), alice.task("team")
    bob.call("wake.start", adapter="command", message_ids=[first.message_id, second.message_id])
    bob.claim()
    carol.claim()
    assert (alice.delivery(first).last_wake.adapter, alice.delivery(second).last_wake) == ("command", None)
