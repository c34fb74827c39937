import json
import re

import pytest

from tests.support.wire import refused

KINDS = ["info", "question", "result", "todo_suggestion", "memory_notice", "processing_result", "task"]


def test_a_send_says_stored_and_never_delivered(alice, bob):
    sent = alice.send("bob")
    assert (sent.submission_state, sent.delivered, sent.resource_id) == ("committed", False, sent.message_id)
    assert sent.honest_note == "Stored. Nobody has collected or read it yet."
    assert [(each.recipient_id, each.state) for each in sent.obligations] == [(bob.actor_id, "DELIVERY_PENDING")]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", sent.committed_at)
    for an_id in (sent.message_id, sent.thread_id, sent.obligations[0].obligation_id):
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,96}", an_id)


def test_a_message_comes_back_exactly_as_sent(owner, alice, bob):
    content = {
        "kind": "question",
        "subject": " 计划 <b>e\u0301</b>\t",
        "body": {"text": "\ufeff one\r\ntwo \u2028 👩‍👩‍👧 \x1b[0m \\u0000\n", "options": ["是", " no "]},
        "source": {"native_thread_id": "t/1", "native_message_id": "m 2", "url": "https://example.com/?a=1&b"},
        "metadata": {"big": 2**70, "ratio": 0.1, "none": None, "deep": {"list": [True, "", {}]}, "": "空"},
    }
    sent = alice.send("bob", **content)
    assert bob.get(sent) == content | {
        "message_id": sent.message_id,
        "space_id": owner.space_id,
        "producer_id": alice.actor_id,
        "thread_id": sent.thread_id,
        "committed_at": sent.committed_at,
        "envelope_version": 1,
        "recipient_ids": [bob.actor_id],
        "in_reply_to": None,
        "attachment_ids": [],
        "erased_attachment_ids": [],
    }


def test_each_kind_has_its_own_expectation(alice, bob):
    expected = {kind: alice.delivery(alice.send("bob", kind=kind)).expect for kind in KINDS}
    assert expected == dict.fromkeys(KINDS, "nothing") | {"question": "reply", "task": "result"}
    assert bob.get(alice.send("bob")).kind == "info"
    assert alice.delivery(alice.send("bob", due_in_seconds=60)).expect == "read"
    assert alice.delivery(alice.send("bob", kind="task", expect="reply")).expect == "reply"


def test_the_note_names_a_recipient_that_cannot_read(owner, alice, bob):
    owner.add("reporter", "report")
    note = alice.send("bob", "reporter", "owner").honest_note
    assert re.findall(r"@\w+", note) == ["@reporter"]
    owner.revoke(bob)
    assert "@bob" in alice.send("bob").honest_note


def test_the_note_gives_a_call_that_finds_the_answer(alice, bob):
    question = alice.send("bob", kind="question")
    bob.send("alice", subject="Unrelated")
    answer = bob.reply(question)
    arguments = json.loads(re.search(r"{.*}", question.honest_note)[0])
    assert alice.obligations(**arguments).answer.message_id == answer.message_id


def test_every_spelling_of_a_recipient_is_one_recipient(alice, bob):
    spellings = [bob.actor_id, "bob", "BOB", "@bob", "actor://bob", f"actor://{bob.actor_id}"]
    for to in [*([spelling] for spelling in spellings), spellings]:
        assert bob.get(alice.send(*to)).recipient_ids == [bob.actor_id]


def test_a_handle_may_be_in_any_script(owner, alice):
    steady = owner.add("稳稳")
    alice.send("@稳稳")
    assert steady.mail().items[0].to == ["稳稳"]


@pytest.mark.parametrize("address", ["nobody", "retired", "waypost", "outsider"])
def test_one_bad_recipient_stores_nothing_for_any(owner, alice, bob, outsider, address):
    owner.disable(owner.add("retired"))
    with refused("NOT_FOUND") as refusal:
        alice.send("bob", address)
    assert address not in refusal.value.details["suggestions"]
    assert owner.inspect("messages") == []


def test_an_ungranted_handle_is_unknown_and_an_ungranted_id_forbidden(owner, alice, bob):
    assistant = owner.add("assistant", "assistant")
    for handle in ("bob", "bobb"):
        with refused("NOT_FOUND") as refusal:
            assistant.send(handle)
        assert refusal.value.details["suggestions"] == []
    with refused("FORBIDDEN"):
        assistant.send(bob.actor_id)


def test_a_list_of_grants_replaces_the_owner(owner, alice, bob):
    narrow = owner.token_for(alice, recipient_ids=[bob.actor_id])
    narrow.send("bob")
    with refused("FORBIDDEN"):
        narrow.send(owner.actor_id)


def test_a_grant_for_everyone_covers_later_actors(owner, alice):
    alice.describe()
    newcomer = owner.add("newcomer")
    alice.send("newcomer")
    assert newcomer.subjects() == ["Plan"]


def test_unaddressed_mail_goes_to_the_default_recipient(owner, alice, bob):
    assert alice.get(alice.send()).recipient_ids == [owner.actor_id]
    assert alice.get(alice.send(recipient_ids=[])).recipient_ids == [owner.actor_id]
    assert alice.get(owner.token_for(alice, default_recipient_id=bob.actor_id).send()).recipient_ids == [bob.actor_id]


def test_a_subject_is_required_outside_a_reply(alice):
    with refused("INVALID_ARGUMENT", "subject"):
        alice.send(subject=None)


def test_a_deadline_needs_something_to_wait_for(alice):
    with refused("INVALID_ARGUMENT", "due_in_seconds"):
        alice.send(expect="nothing", due_in_seconds=60)


def test_a_message_at_every_limit_is_accepted(owner, alice):
    handles = [owner.call("actor.create", display_name=f"r{n}", kind="agent").handle for n in range(64)]
    body = {"text": "é" * (128 << 10), "options": list(map(str, range(20)))}
    files = [{"filename": f"{n}.txt", "text": "x"} for n in range(16)]
    message = alice.get(alice.send(*handles, subject="é" * 512, body=body, attachments=files))
    assert (len(message.recipient_ids), message.body, len(set(message.attachment_ids))) == (64, body, 16)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("subject", {"subject": "é" * 512 + "x"}),
        ("text", {"text": "é" * (128 << 10) + "x"}),
        ("options", {"body": {"text": "", "options": ["x"] * 21}}),
        ("recipient_ids", {"recipient_ids": ["owner"] * 65}),
        ("attachments", {"attachments": [{"filename": "a", "text": "x"}] * 17}),
        ("attachments", {"attachments": [{"filename": "a", "text": "x"}] * 16, "attachment_ids": ["blb_1"]}),
        ("body", {"metadata": {"padding": "x" * (1 << 20)}}),
    ],
)
def test_one_more_than_a_limit_is_refused_by_name(alice, name, fields):
    with refused("RESOURCE_LIMIT", name):
        alice.send(**fields)
    assert alice.subjects(box="sent") == []
