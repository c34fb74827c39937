import json
import unicodedata

import pytest

from tests.support.wire import refused


def edit(agent, path="a.md", **fields):
    return agent.publish(agent.memory(limit=1).revision, items=[{"path": path, **fields}])


def stored(agent, path="a.md"):
    [note] = agent.memory(path=path).items
    return agent.download(note.blob_id).decode()


def test_part_of_a_long_note_is_changed_without_sending_the_rest(alice):
    lines = [f"第 {number} 行: line {number}.\n" for number in range(3000)]
    edit(alice, text="".join(lines), metadata={"tag": "x"})
    edit(alice, old_text="第 1500 行", new_text="中间")
    edit(alice, old_text=lines[0], new_text="")
    edit(alice, append="The end.\n")
    assert stored(alice) == "".join(lines[1:]).replace("第 1500 行", "中间") + "The end.\n"
    assert alice.memory().items[0].metadata == {"tag": "x"}


def test_an_append_begins_a_note_that_is_not_there_and_revives_no_deleted_text(alice):
    edit(alice, append="Old")
    alice.publish(1, delete_paths=["a.md"])
    edit(alice, append="New")
    assert stored(alice) == "New"


def test_an_append_that_is_sent_twice_is_added_once(alice):
    items = [{"path": "a.md", "append": "Once"}]
    assert alice.publish(0, items=items, request_id="k") == alice.publish(0, items=items, request_id="k")
    with refused("REVISION_CONFLICT"):
        alice.publish(0, items=items, merge=True)
    assert stored(alice) == "Once"


def test_an_edit_keeps_a_bom_and_windows_line_ends(alice):
    edit(alice, text="\ufeffone\r\ntwo\r\nthree\r\n")
    edit(alice, old_text="one\ntwo", new_text="1\n2")
    edit(alice, old_text="2\r\nthree", new_text="2\r\n3")
    edit(alice, append="4\n")
    assert stored(alice) == "\ufeff1\r\n2\r\n3\r\n4\r\n"


def test_an_edit_that_is_not_plain_is_refused_with_the_reason(alice):
    edit(alice, text="aaa b")
    edit(alice, "binary", blob_id=alice.upload("text".encode("utf-16")).blob_id)
    for fields, reason in (
        ({"old_text": "aa", "new_text": "x"}, "more than once"),
        ({"old_text": "B", "new_text": "x"}, "is not in 'a.md'"),
        ({"old_text": "b"}, "go together"),
        ({"text": "x", "new_text": "x"}, "go together"),
        ({"text": "x", "append": "x"}, "exactly one"),
        ({"item_id": "chosen", "append": "x"}, "replaced whole"),
        ({"path": "binary", "append": "x"}, "not UTF-8"),
    ):
        with refused("INVALID_ARGUMENT", reason):
            edit(alice, **fields)
    with refused("NOT_FOUND", "other.md"):
        edit(alice, "other.md", old_text="a", new_text="b")
    items = [{"path": "a.md", "append": "x"}]
    manifest = alice.upload(json.dumps({"items": items}).encode())
    for fields in ({"items": items, "mode": "snapshot"}, {"manifest_blob_id": manifest.blob_id}):
        with refused("INVALID_ARGUMENT", "whole"):
            alice.publish(2, **fields)
    edit(alice, "large", blob_id=alice.upload(b"x" * ((4 << 20) + 1)).blob_id)
    with refused("RESOURCE_LIMIT"):
        edit(alice, "large", append="x")
    assert (alice.memory().revision, stored(alice)) == (3, "aaa b")


def test_privacy_rules_see_the_whole_note_as_an_edit_leaves_it(owner, alice):
    edit(alice, text="hunter2 and hun")
    owner.set_privacy(("literal", "hunter2"))
    edit(alice, old_text="hunter2", new_text="Nothing")
    for fields in ({"append": "ter2"}, {"old_text": "Nothing and hun", "new_text": "hunter2"}):
        with refused("PRIVACY_BLOCKED"):
            edit(alice, **fields)
    assert stored(alice) == "Nothing and hun"


def test_an_erased_note_takes_no_edit(owner, alice):
    edit(alice, text="A secret")
    owner.call("erase", blob_id=alice.memory().items[0].blob_id, reason="A secret")
    with refused("INVALID_ARGUMENT", "erased"):
        edit(alice, append="More")


def test_a_token_that_may_not_read_appends_but_cannot_ask_for_a_passage(owner, alice):
    edit(alice, text="A secret")
    writer = owner.token_for(alice, ["memory.write"])
    for passage in ("secret", "absent"):
        with refused("FORBIDDEN"):
            writer.publish(1, items=[{"path": "a.md", "old_text": passage, "new_text": "x"}])
    writer.publish(1, items=[{"path": "a.md", "append": "!"}])
    assert stored(alice) == "A secret!"


@pytest.mark.parametrize(
    ("kept", "typed"),
    [
        (unicodedata.normalize("NFD", "Café/회의 が.md"), "Café/회의 が.md"),
        ("Café.md", "Cafe\u0301.md"),
        ("Bob\u2019s 9.30\u202fAM.md", "Bob's 9.30 AM.md"),
    ],
)
def test_a_note_is_found_by_the_name_that_one_sees(alice, kept, typed):
    edit(alice, kept, text="One")
    assert [item.path for item in alice.memory(path=typed).items] == [kept]
    edit(alice, typed, append=" two")
    assert alice.notes() == {kept: "One two"}
    with refused("REVISION_CONFLICT"):
        alice.publish(1, {typed: "Stale"}, merge=True)
    alice.publish(2, delete_paths=[typed])
    assert (alice.notes(), alice.notes(path=typed, revision=1)) == ({}, {kept: "One"})


def test_notes_that_differ_only_in_case_or_were_stored_in_two_spellings_stay_apart(alice):
    notes = {"é": "1", "e\u0301": "2", "É": "3"}
    alice.publish(0, notes)
    for path in notes:
        edit(alice, path, append="!")
    assert {path: stored(alice, path) for path in notes} == {path: f"{text}!" for path, text in notes.items()}


def test_an_erased_path_is_not_found_by_another_spelling_either(owner, alice):
    edit(alice, "Cafe\u0301", text="A secret")
    owner.call("erase", blob_id=alice.memory().items[0].blob_id, with_paths=True, reason="A secret")
    assert alice.memory(path="Caf\u00e9").items == []
