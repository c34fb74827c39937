"""Over MCP an answer fits a model's context, says what it leaves out, and cuts no text."""

import base64

import pytest

from tests.support.cast import every
from tests.support.wire import encode


@pytest.fixture
def transport():
    return "mcp"


def size(answer):
    return len(encode(answer).decode())


def test_a_long_directory_is_shortened_and_can_be_searched(owner, alice):
    for number in range(150):
        owner.call("actor.create", display_name=f"agent {number}", kind="agent", description=f"Runs job{number}. " * 9)
    me = alice.describe()
    assert size(me) < 10_000
    assert (me.directory[0].handle, me.directory_has_more, me.allowed_recipient_ids_has_more) == ("owner", True, True)
    assert "query" in me.note
    assert [entry.handle for entry in alice.call("describe", query="RUNS job99.").directory] == ["agent-99"]
    assert len(alice.over("http").describe().directory) == 151


def test_a_short_description_is_the_same_as_over_http(alice, bob):
    assert alice.describe() == alice.over("http").describe()


def test_notes_come_whole_in_shorter_pages(alice):
    notes = {f"{number}.md": f"{number}设" * 2000 for number in range(9)} | {"long.md": "x" * 25_000}
    alice.publish(0, notes)
    assert size(alice.memory(include_text=True, limit=100)) < 12_000
    assert alice.notes() == notes


def test_a_note_too_long_to_come_whole_is_left_out_and_read_in_parts(alice):
    alice.publish(0, {"long.md": "x" * 40_000})
    [item] = alice.memory(path="long.md", include_text=True).items
    assert ("text" in item, "waypost_blob_get" in item.text_omitted) == (False, True)
    part = alice.call("blob.get", blob_id=item.blob_id)
    assert (len(part.text), part.next_offset) == (8000, 8000)


def test_a_page_of_large_items_is_shortened_unless_its_size_was_named(alice):
    alice.publish(0, items=[{"path": str(n), "text": "", "metadata": {"pad": "x" * 9000}} for n in range(7)])
    assert (len(alice.memory().items), len(every(alice.memory)), len(alice.memory(limit=7).items)) == (3, 7, 7)


def test_opening_leaves_out_long_metadata_and_says_where_it_is(alice, bob):
    sent = alice.send("bob", metadata={"trace": "x" * 500_000})
    opened = bob.open(sent)
    assert (size(opened) < 3000, "waypost_message_get" in opened.metadata_omitted) == (True, True)
    assert len(bob.get(sent).metadata.trace) == 500_000


def test_a_host_with_only_mcp_can_pass_a_small_binary_file_on(alice, bob):
    content = base64.b64encode(bytes(range(256)) * 4).decode()
    [file] = bob.open(alice.send("bob", attachments=[{"filename": "icon.png", "base64": content}])).attachments
    assert bob.call("blob.get", blob_id=file.blob_id).base64 == content


def test_a_file_that_stops_being_text_does_not_seem_to_end_there(alice):
    blob_id = alice.upload(b"x" * 35_000 + b"\xff").blob_id
    part = alice.call("blob.get", blob_id=blob_id, offset=alice.call("blob.get", blob_id=blob_id).next_offset)
    assert ("text" in part, "download_url" in part.text_omitted) == (False, True)
