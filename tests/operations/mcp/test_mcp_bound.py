"""Whatever is stored, no answer of a default tool reaches 10,000 bytes, and reading on loses nothing."""

import json
import random

import pytest

from tests.support import wire
from tests.support.cast import every
from tests.support.model import MOST_BYTES, field_of, parts_of
from tests.support.wire import encode, refused
from waypost.api.mcp.tools import TOOLS
from waypost.contract import limits

# One byte each, three, four, two as JSON, six as JSON, and all of those together.
SCRIPTS = ["abc xyz", "设备清单", "😀🧪", '"\\\n', "\x01\x02", 'a设😀"\n\x01é\u2028']


@pytest.fixture
def transport():
    return "model"


@pytest.fixture
def tools_called(monkeypatch):
    """Measures every answer at /mcp, errors too: as it is sent, and as a host that adds spaces would write it."""
    called, post = set(), wire.post_mcp

    def measuring(url, token, method, params, revision, path):
        answer = post(url, token, method, params, revision, path)
        result = answer.json()["result"]
        assert len(result["content"][0]["text"].encode()) < MOST_BYTES, params["name"]
        assert len(encode(result["structuredContent"])) < MOST_BYTES, params["name"]
        called.add(params["name"])
        return answer

    monkeypatch.setattr(wire, "post_mcp", measuring)
    return called


class Writer(random.Random):
    """Writes in one script. Half of all sizes are the largest that is allowed."""

    def __init__(self, seed):
        super().__init__(seed)
        self.script = SCRIPTS[seed % len(SCRIPTS)]

    def amount(self, most):
        return self.choice([most, self.randint(1, most)])

    def text(self, most_bytes, script=None):
        letters = "".join(self.choices(script or self.script, k=most_bytes))
        return "x" + letters.encode()[: self.amount(most_bytes) - 1].decode(errors="ignore")

    def texts(self, most, most_bytes):
        return [f"{number:02}{self.text(most_bytes - 2)}" for number in range(self.amount(most))]

    def paths(self, most):
        script = [letter for letter in self.script if letter.isprintable() and letter not in "\\ "] or "a"
        return [f"{number:03}{self.text(1020, script)}" for number in range(self.amount(most))]

    def message(self):
        return {
            "subject": self.text(limits.MAX_SUBJECT_BYTES),
            "body": {"text": f"needle {self.text(20_000)}", "options": self.texts(limits.MAX_OPTIONS, 1024)},
            "metadata": {"trace": self.text(9000)},
            "source": {"url": self.text(limits.MAX_URL_BYTES)},
            "attachments": [{"filename": name, "text": "A"} for name in self.texts(16, 1024)],
        }


def read_whole(reader, sender, sent, written, first=None):
    seen = {"text": "", "options": [], "attachments": []}
    for part in parts_of(reader, sent, first):
        seen["text"] += part.body.text
        seen["options"] += vars(part.body).get("options", [])
        seen["attachments"] += [file.filename for file in vars(part).get("attachments", [])]
        seen |= {name: part[name] for name in ("subject", "metadata") if name in part}
        assert (sender.over("http").delivery(sent).state == "READ") == ("next_offset" not in part)
    if "metadata_omitted" in part:
        seen["metadata"] = json.loads(field_of(reader, "message.open", "metadata", message_id=sent.message_id))
    files = [file["filename"] for file in written["attachments"]]
    assert seen == written["body"] | {"attachments": files} | {name: written[name] for name in ("subject", "metadata")}


def exchange_mail(writer, alice, bob):
    written = [writer.message() for _ in range(3)]
    sent = [alice.send("bob", kind="question", **message) for message in written]
    ids = [each.message_id for each in sent]
    assert [item.message_id for item in every(bob.mail, limit=100)] == ids
    assert [item.message_id for item in every(bob.obligations, limit=100)] == ids[::-1]
    assert [item.message_id for item in every(bob.mail, query="needle", limit=100)] == ids[::-1]
    read_whole(bob, alice, sent[0], written[0])
    bob.reply(sent[0], answer := writer.text(30_000))
    waited = alice.obligations(message_id=ids[0], wait_seconds=1).answer
    assert answer.startswith(waited.text)
    assert field_of(alice, "obligation.list", "answer.text", message_id=ids[0], wait_seconds=1) == answer
    bob.call("receipt.ack", items=[{"message_id": ids[0], "stage": "processed"}])
    alice.revise(sent[1], "cancel", writer.text(20_000))


def work_on_tasks(writer, alice, bob):
    needed = [alice.task("bob") for _ in range(3)]
    for task in needed:
        bob.complete(task, result={"filename": writer.text(1024), "text": (log := writer.text(20_000))})
    file, text = {"blob_id": alice.delivery(needed[-1]).result.blob_id, "offset": 0}, ""
    while file["offset"] is not None:
        part = alice.call("blob.get", **file)
        text, file["offset"] = text + part.text, part.next_offset
    assert text == log

    written = writer.message()
    sent = alice.task("team", after=[task.message_id for task in needed], **written)
    read_whole(bob, alice, sent, written, first=bob.claim())
    assert len(field_of(bob, "message.open", "inputs", message_id=sent.message_id)) == 3
    for note in writer.texts(4, limits.MAX_NOTE_BYTES):
        bob.progress(sent, note=note)
    assert note.startswith(vars(alice.delivery(sent)).get("note", ""))
    list(parts_of(bob, sent))

    bob.reserve(*(paths := writer.paths(limits.MAX_RESERVED_PATHS)), note=writer.text(1024))
    with refused("RESERVED"):
        alice.reserve(*paths)
    bob.reserve(release=True)
    bob.complete(sent, outcome="failed", note=writer.text(20_000))


def keep_notes(writer, alice):
    notes = {path: f"needle {writer.text(writer.choice([500, 9000, 20_000]))}" for path in writer.paths(5)}
    metadata = {"trace": writer.text(9000)}
    alice.publish(0, items=[{"path": path, "text": text, "metadata": metadata} for path, text in notes.items()])
    with refused("REVISION_CONFLICT"):
        alice.publish(0, dict.fromkeys([*notes, *writer.paths(100)], "Late"))
    found = every(alice.memory, collection_id=None, query="needle", limit=100)
    assert sorted(hit.path for hit in found) == sorted(notes)
    assert alice.mail(query="needle", limit=100).notes
    listed = every(alice.memory, include_text=True, prefix="0", limit=100)
    assert sorted(item.path for item in listed) == sorted(notes)
    for item in listed:
        parts = [item] if "text" in item else alice.memory(path=item.path, include_text=True).items
        while "next_offset" in parts[-1]:
            parts += alice.memory(path=item.path, offset=parts[-1].next_offset).items
        assert "".join(part.text if "text" in part else part.text_part for part in parts) == notes[item.path]


@pytest.mark.parametrize("seed", [5, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 18))])
def test_no_answer_of_any_default_tool_reaches_10000_bytes(owner, alice, bob, tools_called, seed):
    writer = Writer(seed)
    exchange_mail(writer, alice, bob)
    work_on_tasks(writer, alice, bob)
    keep_notes(writer, alice)
    for number in range(writer.amount(12)):
        description = writer.text(500, '设"')
        owner.call("actor.create", display_name=f"agent {number}", kind="agent", description=description)
    alice.describe()
    with refused("INVALID_ARGUMENT"):
        alice.send(**dict.fromkeys(writer.texts(20, 5000), 1))
    assert tools_called == {name for name, tool in TOOLS.items() if tool.operation.listed}


@pytest.mark.slow
def test_the_most_recipients_and_receipts_fit_too(owner, alice, tools_called):
    team = [owner.add(f"{number:03}{'n' * 60}") for number in range(limits.MAX_PAGE_SIZE)]
    sent = alice.send("team", kind="question")
    assert (sent.obligations_has_more, "waypost_commitments" in sent.to_read_on) == (True, True)
    assert len(every(alice.obligations, message_id=sent.message_id, limit=100)) == len(team)
    assert team[0].open(sent).recipient_count == len(team)
    assert alice.describe().directory_has_more

    named = [agent.handle for agent in team[: limits.MAX_RECIPIENTS]]
    ids = [alice.send(*named[: 1 if number > 5 else None]).message_id for number in range(limits.MAX_ACK_ITEMS)]
    assert len(every(team[0].mail, limit=100)) == len(ids)
    assert (
        len(team[0].call("receipt.ack", items=[{"message_id": each, "stage": "processed"} for each in ids]).items)
        == 100
    )
