"""Over MCP a value whose meaning is plain is taken, and a filler means not given. Text stays text."""

import pytest

from tests.support.wire import refused


@pytest.fixture
def transport():
    return "model"


def test_a_number_a_truth_or_a_choice_may_be_spelt_loosely(alice, bob):
    sent = [alice.send("bob", kind=" Question", subject=2024, body=7, due_in_seconds="60") for _ in range(3)]
    for limit in ("2", " 2 ", 2.0, "2.0"):
        assert len(bob.mail(limit=limit, box="UNREAD", wait_seconds="0.5").items) == 2
    opened = bob.open(sent[0], offset="0")
    assert (opened.kind, opened.subject, opened.body.text) == ("question", "2024", "7")
    bob.reply(sent[0])
    counts = [len(alice.obligations(include_closed=each).items) for each in ("true", "True", 1, "false", 0)]
    assert counts == [4, 4, 4, 2, 2]


@pytest.mark.parametrize(
    "fields", [{"limit": "2.5"}, {"limit": "two"}, {"limit": True}, {"box": "new"}, {"query": True}]
)
def test_what_is_not_plain_is_refused_by_name(alice, fields):
    with refused("INVALID_ARGUMENT", next(iter(fields))):
        alice.mail(**fields)


@pytest.mark.parametrize("filler", ["", " ", "null", "None", None, [], {}])
def test_a_filler_is_not_given(alice, bob, filler):
    alice.send("bob")
    assert (
        bob.mail(**dict.fromkeys(("box", "limit", "cursor", "thread_id", "wait_seconds", "since"), filler))
        == bob.mail()
    )


def test_a_model_that_fills_in_every_field_still_replies_and_completes(alice, bob):
    task = alice.task("bob")
    empty = dict.fromkeys(("request_id", "subject", "kind", "expect", "assign", "forward_id", "note"), "")
    empty |= {"recipient_ids": [], "invite": [""], "after": ["none"], "due_in_seconds": 0, "reply_all": ""}
    empty |= {"attachments": [{"filename": "", "text": "", "base64": ""}], "body": {"text": "On it", "options": []}}
    reply = alice.open(bob.reply(task, **empty))
    assert (reply.subject, reply.body, "attachments" in reply) == ("Re: Plan", {"text": "On it"}, False)
    for file, content in (
        ({"text": "A", "base64": ""}, b"A"),
        ({"text": "", "base64": "Qg=="}, b"B"),
        ({"base64": ""}, b""),
    ):
        [attached] = alice.open(bob.reply(task, attachments=[{"filename": "a"} | file])).attachments
        assert alice.download(attached.blob_id) == content
    assert bob.complete(task, outcome="", result_ref="", note="", result="none").status == "closed"


def test_revision_0_reads_the_latest_but_expected_revision_0_is_meant(alice):
    alice.publish("0", items=[{"path": "a.md", "text": "A", "blob_id": ""}, {"path": "empty.md", "text": ""}])
    assert alice.notes(revision=0, limit=0, path="", offset=0, field="") == {"a.md": "A", "empty.md": ""}
    with refused("REVISION_CONFLICT"):
        alice.publish(0, {"a.md": "B"})


@pytest.mark.parametrize("text", ["null", "None", "0", "5", "true", " "])
def test_text_stays_text(alice, bob, text):
    message = bob.get(alice.send("bob", subject=text, body={"text": text, "options": [text]}, metadata={"n": text}))
    assert (message.subject, message.body, message.metadata) == (text, {"text": text, "options": [text]}, {"n": text})


def test_a_note_is_edited_although_the_other_fields_are_filled_in(alice):
    empty = dict.fromkeys(("text", "blob_id", "append", "old_text", "new_text"), "") | {"path": "a.md"}
    steps = [
        ({"text": "One two"}, "One two"),
        ({"append": " three"}, "One two three"),
        ({"old_text": " two"}, "One three"),
    ]
    for revision, (change, text) in enumerate(steps):
        alice.publish(revision, items=[empty | change], delete_paths=[""], delete_ids=[])
        assert alice.notes() == {"a.md": text}


def test_an_empty_path_does_not_release_every_reservation(alice):
    for paths in ("", [""]):
        with refused("INVALID_ARGUMENT"):
            alice.call("reservation.reserve", paths=paths, release=True)


def test_gemini_clis_own_argument_is_ignored(alice, bob):
    assert bob.open(alice.send("bob", wait_for_previous=True), wait_for_previous=True).body.text == "Ready?"


def test_a_path_that_only_the_bridge_takes_is_refused_with_what_to_do(alice, bob):
    with refused("INVALID_ARGUMENT", "give `filename` and `text`"):
        alice.send("bob", attachments=[{"path": "fix.diff"}])
