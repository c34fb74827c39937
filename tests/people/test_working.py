"""People at work among agents: questions, tasks, permission prompts and notifications."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.integrations.receiver import Receiver
from tests.support.cast import Owner
from tests.support.people import Person
from tests.support.process import wait_until
from tests.support.wire import refused

pytestmark = pytest.mark.both_engines
CHOICE = {"kind": "question", "expect": "choice", "body": {"text": "Ship?", "options": ["Yes", "No"]}}


@pytest.fixture
def dana(owner):
    return Person(owner, "dana")


@pytest.fixture
def erin(owner, dana):
    erin = Person(owner, "erin")
    owner.call("group.create", handle="leads", member_ids=["dana", "erin", "owner"])
    return erin


def statuses(agent, message):
    return {each.to: each.status for each in agent.obligations(message_id=message.message_id).items}


def test_a_question_to_a_group_of_people_is_answered_once_by_whoever_is_first(owner, alice, bob, dana, erin):
    asked = alice.send("leads", **CHOICE)
    assert dana.subjects("needs_you") == erin.subjects("needs_you") == ["Plan"]
    erin.reply(asked, "No")
    with refused("OBLIGATION_CLOSED", "answered it first"):
        dana.reply(asked, "Yes")
    answer = alice.obligations(message_id=asked.message_id, wait_seconds=1).answer
    assert (answer["from"], answer.option) == ("erin", "No")
    assert statuses(alice, asked) == {"erin": "closed", "dana": "answered_by_another", "owner": "answered_by_another"}
    [own] = dana.call("message.inspect", message_id=asked.message_id).obligations
    assert (own.answered_by, dana.call("inbox.counts").needs_you_count) == ("erin", 0)
    [receipt] = owner.inspect("receipts", thread_id=asked.thread_id)
    assert (receipt.actor_id, receipt.stage) == (erin.actor_id, "read")

    for number in range(3):
        raced = alice.send("leads", subject=f"Race {number}", **CHOICE)
        choice = {"in_reply_to": raced.message_id, "body": {"text": "Yes"}}
        with ThreadPoolExecutor() as pool:
            answers = pool.map(lambda person, choice=choice: person.answer("message.send", choice), [dana, erin])
        assert sorted(each.is_success for each in answers) == [False, True]

    declined = alice.send("leads", kind="question")
    dana.call("obligation.complete", obligation_id=declined.message_id, outcome="declined", note="Not mine.")
    assert statuses(alice, declined) == {"dana": "declined", "erin": "open", "owner": "open"}
    owner.call("group.create", handle="mixed", member_ids=["dana", "erin", "bob"])
    for to_each in (alice.send("leads", assign="each", **CHOICE), alice.send("mixed", **CHOICE)):
        dana.reply(to_each, "Yes")
        assert statuses(alice, to_each)["erin"] == "open"


def test_a_member_takes_her_groups_task_and_only_an_owner_stands_in_for_its_asker(owner, alice, bob, dana, erin):
    task = alice.task("leads")
    assert [each.message_id for each in dana.call("task.board").free.items] == [task.message_id]
    dana.call("task.claim", message_id=task.message_id)
    assert (dana.subjects(), erin.subjects()) == (["Plan"], [])
    cancel = {"obligation_id": task.message_id, "action": "cancel", "note": "No longer."}
    with refused("FORBIDDEN", "Only its asker"):
        erin.call("obligation.revise", **cancel)
    owner.call("person.set_role", actor_id="erin", role="owner")
    assert erin.call("obligation.revise", **cancel).status == "cancelled"
    # An owner may step into any thread, and be answered there.
    assert bob.reply(erin.send("bob", in_reply_to=alice.send("bob").message_id)).thread_id


def test_a_member_reads_a_collection_for_as_long_as_any_share_reaches_her(owner, alice, dana, erin):
    alice.publish(0, {"plan.md": "Friday"})
    notes = {"collection_id": alice.collection_id}
    assert owner.call("collection.share", actor_ids=["dana", "leads"], **notes).lacking == []
    assert owner.call("collection.unshare", actor_ids=["dana"], **notes).still_reading_ids == [dana.actor_id]
    [note] = dana.call("collection.read", include_text=True, **notes).items
    assert note.text == "Friday"
    owner.call("collection.unshare", actor_ids=["leads"], **notes)
    assert dana.call("collection.list").items == []
    with refused("NOT_FOUND"):
        dana.call("blob.preview", blob_id=note.blob_id)


def test_a_permission_prompt_is_answered_only_by_the_one_addressed(owner, alice):
    olga = Person(owner, "olga", "owner")
    asked = alice.call("permission.ask", tool="Bash", folder="/", input={})
    olga.reply(asked, "Allow")
    with refused("NOT_FOUND"):
        olga.call("obligation.complete", obligation_id=asked.obligation_id, outcome="declined", note="No.")
    with refused("INVALID_ARGUMENT"):
        olga.call("obligation.revise", obligation_id=asked.obligation_id, action="reassign", to="olga")
    assert (statuses(alice, asked), olga.subjects("permissions")) == ({"owner": "open"}, [])


def test_each_person_is_notified_of_her_own_mail_and_only_at_hosts_that_the_admin_allows(start_server):
    with closing(Receiver()) as receiver, closing(Receiver()) as unlisted:
        owner = Owner(start_server(webhook_allow_hosts=f"127.0.0.1:{receiver.port}"))
        alice, dana, address = owner.add("alice"), Person(owner, "dana"), f"json://127.0.0.1:{receiver.port}"
        for url in (f"json://127.0.0.1:{unlisted.port}/", f"{address}/?method=get", f"xml://127.0.0.1:{receiver.port}"):
            with refused("FORBIDDEN", "WAYPOST_WEBHOOK_ALLOW_HOSTS"):
                dana.call("channel.add", url=url)
        dana.call("channel.add", url=f"{address}/dana", include_subject=True, language="zh")
        admins = owner.call("channel.add", url=f"{address}/admin", include_subject=True)
        with refused("NOT_FOUND"):
            dana.call("channel.remove", channel_id=admins.channel_id)
        assert len(dana.call("channel.list").channels) == len(owner.call("channel.list").channels) == 1

        alice.send("owner", kind="question", subject="For the admin")
        alice.send("dana", kind="question", subject="For Dana")
        wait_until(lambda: len(receiver.received) == 2)
        told = {each.path: each.json["message"] for each in receiver.received}
        assert ("For Dana" in told["/dana"], "For the admin" in told["/dana"]) == (True, False)
        assert ("For Dana" in told["/admin"], "For the admin" in told["/admin"]) == (False, True)
