"""A different marker in every field of every write. Redacted or erased, none is in the store or in a new backup."""

import base64
import json
import re

import pytest

from tests.support.cast import Owner
from tests.support.data import Place, with_inflated
from tests.support.markers import PATTERN, marker, new_backup
from tests.support.wire import bearer, http, refused
from waypost.core.privacy import columns


class Markers(dict):
    """Each is known by the field that it was planted in."""

    def __call__(self, field):
        word = marker()
        self[word] = field
        return word

    def found_in(self, content):
        """By their ends, since the search index stores only what a word doesn't share with the one before."""
        return sorted({field for word, field in self.items() if word[-16:].encode() in content})

    def left_in(self, server, folder):
        stored = [with_inflated(path.read_bytes()) for path in server.folder.path.rglob("*") if path.is_file()]
        return self.found_in(b"\n".join([*stored, new_backup(server, folder), server.log.encode()]))


def file_facts(mark, what):
    return {"filename": mark(f"{what} name"), "content_type": f"text/plain; a={mark(f'{what} type')}"}


def upload(agent, mark, what):
    return agent.upload(mark(f"{what} bytes").encode(), **file_facts(mark, what)).blob_id


def inline(mark, what):
    return {"text": mark(f"{what} bytes"), **file_facts(mark, what)}


def send_everything(sender, mark, **fields):
    return sender.send(
        "bob",
        kind="task",
        subject=mark("subject"),
        # It is long enough to be compressed, and to have its start kept beside it.
        body={"text": f"{mark('start of the text')}{' and so on' * 300} {mark('text')}", "options": [mark("option")]},
        source={name: mark(name) for name in ("native_thread_id", "native_message_id", "url")},
        metadata={mark("metadata key"): [{"deep": mark("metadata value")}]},
        attachment_ids=[upload(sender, mark, "upload")],
        attachments=[inline(mark, "inline file")],
        **fields,
    )


def send_over_a2a(sender, recipient, mark):
    raw = base64.b64encode(mark("A2A bytes").encode()).decode()
    parts = [{"text": mark("A2A text")}, {"data": {"a": mark("A2A data")}}, {"raw": raw, "filename": mark("A2A name")}]
    message = {"messageId": mark("A2A id"), "contextId": mark("A2A context"), "role": "ROLE_USER", "parts": parts}
    params = {"message": message | {"metadata": {"a": mark("A2A metadata")}}}
    params["configuration"] = {"returnImmediately": True}
    answer = http.post(
        f"{sender.url}/a2a/{recipient.actor_id}",
        headers=bearer(sender.token) | {"A2A-Version": "1.0"},
        json={"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params},
    )
    assert "result" in answer.json(), answer.text


def write_mail(owner, alice, bob, mark):
    task = send_everything(alice, mark)
    wake = bob.call("wake.start", adapter=mark("wake adapter"), message_ids=[task.message_id])
    bob.call("wake.finish", wake_id=wake.wake_id, outcome="failed", detail=mark("wake detail"))
    bob.reply(task, mark("reply"), kind="question")
    bob.complete(task, note=mark("note"), result=inline(mark, "result"))
    again = alice.revise(task, "reopen", mark("reason to reopen"))
    bob.call("obligation.complete", obligation_id=again.new_obligation_id, result_ref=upload(bob, mark, "result_ref"))
    alice.revise(send_everything(alice.over("mcp"), mark), "cancel", mark("reason to cancel"))
    choice = alice.send("bob", kind="question", expect="choice", body={"text": "Which?", "options": ["This"]})
    bob.reply(choice, "This", note=mark("note on a choice"))
    bob.send("alice", forward_id=task.message_id, subject=None, text=mark("words on a forward"))
    owner.call("group.create", handle="crew", member_ids=[bob.actor_id])
    free = alice.send("crew", kind="task", subject=mark("subject of a group's task"))
    bob.call("task.claim", message_id=free.message_id)
    bob.call("obligation.progress", obligation_id=free.message_id, note=mark("progress"))
    bob.complete(free, outcome="released", note=mark("reason to release"))
    alice.revise(free, "reassign", mark("reason to reassign"), to="bob")
    bob.call("reservation.reserve", paths=["plain.txt"], note=mark("reservation's note"))
    owner.call("card.publish", actor_id=bob.actor_id)
    send_over_a2a(alice, bob, mark)
    owner.call("backlog.move", actor_id=bob.actor_id, to_actor_id=owner.add("carol").actor_id)


def publications(agent, mark):
    """The fields of one that is inline, and of one with a manifest."""

    def items(how):
        def note(what):
            return {"path": mark(f"{what} path"), "metadata": {mark(f"{what} key"): mark(f"{what} metadata")}}

        by_file = note(f"{how} file") | {"blob_id": upload(agent, mark, f"{how} file")}
        return [note(f"{how} note") | {"text": mark(f"{how} note text")}, by_file]

    manifest = agent.upload(json.dumps({"items": items("manifest")}).encode(), **file_facts(mark, "manifest"))
    return [{"items": items("inline")}, {"manifest_blob_id": manifest.blob_id}]


@pytest.fixture
def cast(start_server):
    owner = Owner(start_server())
    return owner, owner.add("alice", memory=True), owner.add("bob")


@pytest.mark.both_engines
def test_no_marker_outlives_the_privacy_rules(cast, tmp_path):
    (owner, alice, bob), mark = cast, Markers()
    owner.set_privacy(("regex", PATTERN))
    write_mail(owner, alice, bob, mark)
    for fields in [*publications(alice, mark), {"items": [{"item_id": mark("item_id"), "path": "a", "text": "A"}]}]:
        with refused("PRIVACY_BLOCKED"):
            alice.publish(0, **fields)
    for fields in ({"paths": [mark("reserved path")]}, {"paths": ["a"], "project": mark("project")}):
        with refused("PRIVACY_BLOCKED"):
            alice.call("reservation.reserve", **fields)

    owner.set_privacy(("regex", PATTERN), mode="block")
    with refused("PRIVACY_BLOCKED"):
        send_everything(alice, mark, request_id="blocked")
    with refused("PRIVACY_BLOCKED"):
        bob.call("wake.start", adapter=mark("blocked adapter"), message_ids=[alice.send("bob").message_id])

    witness = Markers({"a witness that passes": "witness"})
    alice.send(text="a witness that passes")
    assert Markers(mark | witness).left_in(owner.server, tmp_path) == ["witness"]
    Place.of(owner.server).succeeds("check")


@pytest.mark.both_engines
def test_no_marker_outlives_erasing(cast, tmp_path):
    (owner, alice, bob), mark, place = cast, Markers(), Place.of(cast[0].server)
    write_mail(owner, alice, bob, mark)
    for revision, fields in enumerate(publications(alice, mark)):
        alice.publish(revision, **fields)
    alice.call("reservation.reserve", paths=[reserved := mark("reserved path")], project=mark("project"))
    bad = alice.upload(json.dumps({"items": [{"path": f"../{mark('bad path')}", "text": ""}]}).encode())
    with refused("INVALID_ARGUMENT"):
        alice.publish(2, manifest_blob_id=bad.blob_id, request_id="bad")

    assert mark.left_in(owner.server, tmp_path) == sorted(set(mark.values()))
    unplanted = [
        f"{table}.{column}"
        for table, content in columns.CONTENT.items()
        for column in content
        if not re.search(PATTERN, repr(place.sql(f"SELECT {column} FROM {table}")))
    ]
    assert unplanted == [], "Plant a marker in each new column of content"

    targets = [{"message_id": row.message_id} for row in owner.inspect("messages")]
    targets += [{"blob_id": item.blob_id, "with_paths": True} for item in alice.memory().items]
    for target in [*targets, {"blob_id": bad.blob_id}, {"reserved_path": reserved}, {"reserved_path": "plain.txt"}]:
        owner.call("erase", reason="A leak", **target)

    assert mark.left_in(owner.server, tmp_path) == []
    place.succeeds("check")
