"""At /mcp an answer is brief, fits a model's context, and says how to get what it leaves out."""

import base64
import hashlib
import json

import pytest

from tests.support.cast import every
from tests.support.model import MOST_BYTES, field_of, parts_of, size
from tests.support.wire import MCP_2025, decode, post_mcp, refused

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")
EMPTY_SHA256 = hashlib.sha256().hexdigest()
REVIEWS = {
    "English": ("Review the parser", "Please review the new parser before we ship it today.", "Looks good. Ship it."),
    "Chinese": ("请审查解析器", "请在今天发布之前审查一下新的解析器，重点看错误处理。", "没有问题，可以发布。"),
}


@pytest.fixture
def transport():
    return "model"


@pytest.mark.parametrize("language", REVIEWS)
@pytest.mark.parametrize("kind", ["info", "question", "task"])
def test_opening_a_one_line_message_costs_at_most_450_bytes(alice, bob, language, kind):
    subject, text, _ = REVIEWS[language]
    opened = bob.open(alice.send("bob", kind=kind, subject=subject, text=text))
    assert (opened["from"], opened.kind, opened.subject, opened.body.text) == ("alice", kind, subject, text)
    assert size(opened) <= 450


@pytest.mark.parametrize("language", REVIEWS)
@pytest.mark.parametrize("way", ["mail", "commitments"])
def test_a_task_costs_at_most_2500_bytes_from_send_to_result(alice, bob, language, way):
    subject, text, review = REVIEWS[language]
    answers = [sent := alice.task("bob", subject=subject, text=text), listed := bob.mail()]
    answers += [task := bob.open(listed.items[0]), bob.complete(task.obligation, result=review)]
    if way == "mail":
        answers += [news := alice.mail(), result := alice.open(news.items[0])]
        blob_id = result.attachments[0].blob_id
    else:
        answers.append(ended := alice.obligations(message_id=sent.message_id))
        blob_id = ended.items[0].result.blob_id
    answers.append(alice.call("blob.get", blob_id=blob_id))
    assert answers[-1].text == review
    assert sum(map(size, answers)) <= 2500, list(map(size, answers))


def test_the_tools_of_the_public_protocol_have_the_fields_that_http_has(alice, bob):
    def both(agent, operation, /, **fields):
        over_http = agent.over("http").call(operation, **fields)
        assert agent.call(operation, **fields) == over_http
        return over_http

    both(alice, "describe")
    mail = {"subject": "S", "body": {"text": "B"}, "attachments": [{"filename": "a", "text": "A"}]}
    message_id = both(alice, "message.send", request_id="k", recipient_ids=["bob"], **mail).message_id
    assert set(alice.task("bob")) == set(alice.over("http").task("bob"))
    [blob_id] = both(bob, "message.get", message_id=message_id).attachment_ids
    both(bob, "blob.get", blob_id=blob_id, offset=0)
    both(bob, "inbox.read")
    both(bob, "receipt.ack", request_id="k", items=[{"message_id": message_id, "stage": "read"}])
    both(alice, "submission.status", operation="message.send", request_id="k")
    upload = both(alice, "blob.prepare", request_id="k", content_type="text/plain", size_bytes=0, sha256=EMPTY_SHA256)
    alice.put(upload, b"")
    both(alice, "blob.commit", request_id="k", upload_id=upload.upload_id)
    memory = {"collection_id": alice.collection_id}
    notes = [{"item_id": "a", "path": "a", "text": "A"}]
    both(alice, "memory.publish", request_id="k", **memory, expected_revision=0, items=notes)
    both(alice, "memory.read", **memory, include_text=True)


def test_with_all_tools_a_program_gets_whole_answers(alice, bob):
    sent = alice.task("bob", text="长" * 20_000, metadata={"trace": "x" * 50_000})
    assert bob.over("mcp").open(sent) == bob.over("http").open(sent)
    alice.publish(0, {"long.md": "长" * 40_000})
    assert alice.over("mcp").notes() == {"long.md": "长" * 40_000}


def test_a_long_chinese_message_is_signed_as_read_only_with_its_last_part(alice, bob):
    text = "".join(f"第{number}行，" for number in range(2000))[:7013]
    sent, seen = alice.send("bob", text=text), ""
    for part in parts_of(bob, sent):
        seen += part.body.text
        assert size(part) < MOST_BYTES
        assert alice.delivery(sent).state == ("READ" if seen == text else "DELIVERY_PENDING")
    assert seen == text


@pytest.mark.parametrize("offset", [7000, 7013, 7014])
def test_skipping_to_the_end_of_a_message_signs_nothing(alice, bob, offset):
    sent = alice.send("bob", text="长" * 7013)
    last = bob.open(sent, offset=offset)
    assert (last.body.text, "skipped" in last.not_signed) == ("长" * (7013 - offset), True)
    assert alice.delivery(sent).state == "DELIVERY_PENDING"


def test_long_metadata_is_left_out_and_read_on_request(alice, bob):
    metadata = {"trace": '设"' * 6000}
    sent = alice.send("bob", metadata=metadata)
    opened = bob.open(sent)
    assert (size(opened) < 600, opened.metadata_omitted, opened.shortened) == (True, True, ["metadata"])
    assert json.loads(field_of(bob, "message.open", "metadata", message_id=sent.message_id)) == metadata
    with refused("INVALID_ARGUMENT", "shortened"):
        bob.open(sent, field="trace")


def test_a_long_directory_is_shortened_and_can_be_searched_or_read_on(owner, alice):
    for number in range(60):
        owner.call("actor.create", display_name=f"agent {number}", kind="agent", description=f"Runs job{number}. " * 9)
    me = alice.describe()
    assert (size(me) < MOST_BYTES, me.directory[0].handle, me.directory_has_more) == (True, "owner", True)
    assert set(alice.over("http").describe()) <= set(me)
    assert [entry.handle for entry in alice.call("describe", query="RUNS job59.").directory] == ["agent-59"]
    assert len(field_of(alice, "describe", "directory")) == len(alice.over("mcp").describe().directory) == 61


def test_notes_come_whole_in_shorter_pages_whatever_the_limit(alice):
    notes = {f"{number}.md": f"{number}设" * 1000 for number in range(9)} | {"long.md": "x" * 7500}
    alice.publish(0, notes)
    assert size(alice.memory(include_text=True, limit=100)) < MOST_BYTES
    assert {item.path: item.text for item in every(alice.memory, include_text=True, limit=100)} == notes


def test_a_long_note_has_no_text_and_comes_in_parts_of_one_revision(alice):
    text = "".join(f"决定{number}\n" for number in range(3000))
    alice.publish(0, {"long.md": text})
    [listed] = alice.memory(include_text=True).items
    assert ("text" in listed, "text_part" in listed, "`path`" in listed.text_omitted) == (False, False, True)
    parts = alice.memory(path="long.md", include_text=True).items
    alice.publish(1, {"long.md": "Rewritten"})
    while "next_offset" in parts[-1]:
        assert "revision 1 " in parts[-1].text_omitted
        parts += alice.memory(path="long.md", revision=1, offset=parts[-1].next_offset).items
    assert ("".join(part.text_part for part in parts), any("text" in part for part in parts)) == (text, False)


def test_a_host_with_only_mcp_can_pass_a_small_binary_file_on(alice, bob):
    content = base64.b64encode(bytes(range(256)) * 4).decode()
    [file] = bob.open(alice.send("bob", attachments=[{"filename": "icon.png", "base64": content}])).attachments
    assert bob.call("blob.get", blob_id=file.blob_id).base64 == content


@pytest.mark.parametrize("padding", [0, 100_000])
def test_an_image_comes_as_an_image_whatever_its_stated_type(alice, padding):
    image = PNG + bytes(padding)
    call = {"name": "waypost_blob_get", "arguments": {"blob_id": alice.upload(image).blob_id}}
    result = decode(post_mcp(alice.url, alice.token, "tools/call", call).text).result
    text, shown = result.content
    assert (shown.type, shown.mimeType, base64.b64decode(shown.data)) == ("image", "image/png", image)
    assert (len(text.text) < 500, result.structuredContent) == (True, decode(text.text))

    call["_meta"] = {"x-codex-turn-metadata": {}}
    for_codex = decode(post_mcp(alice.url, alice.token, "tools/call", call, MCP_2025).text).result
    assert (for_codex.content, "structuredContent" in for_codex) == (result.content, False)


def test_a_file_that_stops_being_text_does_not_seem_to_end_there(alice):
    blob_id = alice.upload(b"x" * 12_000 + b"\0").blob_id
    part = alice.call("blob.get", blob_id=blob_id, offset=alice.call("blob.get", blob_id=blob_id).next_offset)
    assert ("text" in part, "waypost download" in part.text_omitted) == (False, True)
