"""A token that can't read learns nothing by a side door, even of what its own Actor wrote or was sent."""

import pytest

from tests.support.wire import refused

SECRET = "Merger with Acme"
RESULT = {"filename": "acme.txt", "text": "Done"}


def status(agent, operation, request_id="k"):
    return agent.call("submission.status", operation=operation, request_id=request_id)


def test_the_status_of_a_write_that_the_token_could_not_make_gives_only_its_state(owner, alice, bob):
    done = bob.complete(alice.send("bob", kind="task", subject=SECRET), result=RESULT, request_id="k")
    with refused("REVISION_CONFLICT"):
        bob.publish(7, {"a.md": "A"}, request_id="k")
    sent = bob.send("alice", request_id="k")
    sender = owner.token_for(bob, ["message.send"])

    completed, published = status(sender, "obligation.complete"), status(sender, "memory.publish")
    assert (completed.submission_state, completed.result) == ("committed", None)
    assert (published.submission_state, published.error) == ("failed", None)
    assert status(sender, "message.send").result == sent
    assert status(bob, "obligation.complete").result == done and done.subject == SECRET


def test_completing_shows_no_subject_to_a_token_that_cannot_read_at_first_or_on_a_retry(owner, alice, bob):
    signer = owner.token_for(bob, ["message.send", "receipt.write"])
    first, second = (alice.send("bob", kind="task", subject=SECRET) for _ in range(2))
    bob.complete(first, result=RESULT, request_id="k")
    answers = [
        signer.complete(first, result=RESULT, request_id="k"),
        status(signer, "obligation.complete").result,
        signer.complete(second, outcome="declined", note="No."),
    ]
    assert [(answer.status, answer.subject, answer.result) for answer in answers] == [
        ("closed", "", None),
        ("closed", "", None),
        ("declined", "", None),
    ]


def test_a_replayed_reopening_shows_no_result_to_a_send_only_token(owner, alice, bob):
    task = alice.send("bob", kind="task")
    bob.complete(task, result=RESULT)
    assert alice.revise(task, "reopen", request_id="k").result.filename == "acme.txt"
    sender = owner.token_for(alice, ["message.send"])
    assert sender.revise(task, "reopen", request_id="k").result is None
    assert status(sender, "obligation.revise").result.result is None


def test_a_send_only_token_lists_the_subjects_that_its_actor_chose_and_none_that_a_reply_repeats(owner, alice, bob):
    question = alice.send("bob", kind="question", subject=SECRET)
    sender = owner.token_for(bob, ["message.send"])
    sender.reply(question)
    sender.send("alice", subject="Nightly report")
    assert [each.subject for each in sender.obligations(include_closed=True).items] == ["Nightly report", ""]
    assert f"Re: {SECRET}" in [each.subject for each in bob.obligations(include_closed=True).items]


@pytest.mark.parametrize("scopes", [["message.send"], ["message.send", "message.read", "receipt.write", "blob.write"]])
def test_a_token_without_memory_can_neither_fetch_nor_pass_on_its_actor_s_note(owner, alice, bob, scopes):
    alice.publish(0, {"a.md": SECRET})
    blob_id, narrow = alice.memory().items[0].blob_id, owner.token_for(alice, scopes)
    for attempt in (
        lambda: narrow.call("blob.get", blob_id=blob_id, offset=0),
        lambda: narrow.download(blob_id),
        lambda: narrow.send("bob", attachment_ids=[blob_id]),
    ):
        with refused("NOT_FOUND"):
            attempt()
    if "receipt.write" in scopes:
        with refused("RESULT_REF_NOT_FOUND"):
            narrow.complete(bob.send("alice", kind="task"), result_ref=blob_id)
    assert alice.download(blob_id) == SECRET.encode()


def test_a_send_only_token_may_attach_its_actor_s_upload_but_not_fetch_it(owner, alice, bob):
    blob_id, sender = alice.upload(b"Log").blob_id, owner.token_for(alice, ["message.send"])
    assert bob.get(sender.send("bob", attachment_ids=[blob_id])).attachment_ids == [blob_id]
    with refused("NOT_FOUND"):
        sender.download(blob_id)
    assert owner.token_for(alice, ["blob.write"]).download(blob_id) == b"Log"


def test_a_token_that_only_writes_memory_may_use_a_note_s_file_again_but_not_fetch_or_mail_it(owner, alice, bob):
    writer = owner.token_for(alice, ["memory.write", "blob.write", "message.send"])
    blob_id = writer.upload(b"Note").blob_id
    for revision, path in enumerate("ab"):
        writer.publish(revision, items=[{"path": path, "blob_id": blob_id}])
    for attempt in (lambda: writer.download(blob_id), lambda: writer.send("bob", attachment_ids=[blob_id])):
        with refused("NOT_FOUND"):
            attempt()
