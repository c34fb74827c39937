import hashlib
import json
import shlex
import subprocess
import sys

import pytest

from waypost.client import WaypostError

SAVED_FORMS = {
    "clean": "第一行\nsecond".encode(),
    "last newline": "第一行\nsecond\n".encode(),
    "CRLF": "第一行\r\nsecond\r\n".encode(),
    "CR": "第一行\rsecond\r".encode(),
    "PowerShell": "\ufeff第一行\r\nsecond\r\n".encode("utf-16-le"),
    "UTF-16, big-endian": "\ufeff第一行\nsecond".encode("utf-16-be"),
    "BOM and CRLF": "\ufeff第一行\r\nsecond\r\n".encode(),
}


def test_a_message_is_listed_read_and_answered(alice_cli, bob_cli):
    sent = alice_cli.data("send", "bob", "-s", "Plan", "-m", "Ready?", "--kind", "question", "--option", "Yes")
    assert sent["delivered"] is False

    listing = bob_cli("mail").out
    assert sent["message_id"] in listing
    assert "1 unread, 1 owed." in listing
    assert bob_cli("mail").out == listing

    shown = bob_cli("read", sent["message_id"]).out
    assert "Option 1: Yes" in shown
    assert shown.endswith("\n\nReady?\n")
    bob_cli("reply", sent["message_id"], "-m", "Yes", "--ack", "processed")

    assert "0 unread, 0 owed." in bob_cli("mail").out
    [answer] = alice_cli.data("mail", "--after", sent["message_id"], "--wait", "5")["items"]
    assert (answer["from"], answer["preview"]) == ("bob", "Yes")


@pytest.mark.parametrize("saved", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_body_as_people_save_it_reads_like_a_clean_one(alice_cli, bob, tmp_path, saved):
    (tmp_path / "body.txt").write_bytes(saved)
    from_file = alice_cli.data("send", "bob", "-s", "a", "--body-file", "body.txt")
    from_input = alice_cli.data("send", "bob", "-s", "b", stdin=saved)
    for sent in (from_file, from_input):
        assert bob.get_message(sent["message_id"]).body.text == "第一行\nsecond"


def test_a_stray_byte_in_a_body_is_replaced_and_reported(alice_cli, bob):
    assert "not all UTF-8" in alice_cli("send", "bob", "-s", "Log", stdin="构建 ".encode() + b"\xff failed").err
    assert bob.list_mail().items[0].preview == "构建 \ufffd failed"


@pytest.mark.parametrize("text", ["--help", "-h", "--version", "--", "- one\n- two", "null", "[1]", " kept \n"])
def test_text_that_looks_like_something_else_is_sent_as_typed(alice_cli, bob, text):
    message = bob.get_message(alice_cli.data("send", "bob", "-s", text, "-m", text)["message_id"])
    assert (message.subject, message.body.text) == (text, text)


@pytest.mark.parametrize(
    ("words", "stdin", "status", "names"),
    [
        (["bbo", "-m", "x"], b"", 1, "Did you mean bob"),
        (["bob"], b"", 2, "There is no text"),
        (["bob"], "中文".encode("gbk"), 1, "not UTF-8"),
        (["bob"], b"x" * 300_000, 1, "262,144 bytes"),
        (["bob"], b"x" * 1_100_000, 1, "262,144 bytes"),
        (["bob", "-m", "x", "--body-file", "f"], b"", 2, "not both"),
        (["bob", "-m", "x", "--attach", "absent.pdf"], b"", 1, "absent.pdf: No such file"),
        (["bob", "-m", "x", "--attach", "."], b"", 1, "Is a directory"),
        (["bob", "-m", "x", "--due", "30"], b"", 2, "with a unit"),
        (["bob", "-m", "x", "--kind", "urgent"], b"", 2, "--kind"),
        (["bob", "-m", "x", "--metadata", "{"], b"", 1, "--metadata"),
        (["bob", "-m", "x", "--metadata", '{"a": 1, "a": 2}'], b"", 1, "twice"),
        (["bob", "-m", "x", "--metadata", '{"a": NaN}'], b"", 1, "no number"),
        (["bob", "-m", "x", "--metadata", r'{"a": "\ud800"}'], b"", 1, "metadata"),
        (["bob", "-m", "x", "--metadata", '{"a": 1e999}'], b"", 1, "metadata"),
        (["bob", "-m", "\udcff"], b"", 1, "not valid Unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_send_names_its_cause_and_leaves_nothing(alice_cli, bob, words, stdin, status, names):
    assert names in alice_cli("send", "-s", "Plan", *words, stdin=stdin, status=status).err
    assert bob.list_mail().items == []
    assert alice_cli.data("outbox")["items"] == []


def test_a_request_id_makes_a_repeated_command_one_message(alice_cli, bob):
    once = [alice_cli.data("send", "bob", "-s", "a", "-m", "b", "--request-id", "job-7") for _ in range(2)]
    assert once[0] == once[1]
    alice_cli("send", "bob", "-s", "a", "-m", "b")
    alice_cli("send", "bob", "-s", "a", "-m", "b")
    assert bob.list_mail().unread_count == 3


def test_a_request_id_makes_a_repeated_command_with_files_one_message(alice_cli, owner_cli, bob, tmp_path):
    (tmp_path / "plan.md").write_text("First")
    words = "send", "bob", "-s", "a", "-m", "b", "--request-id", "job-7", "--attach", "plan.md", "--attach", "plan.md"
    sent = alice_cli.data(*words)
    assert alice_cli.data(*words) == sent
    owner_cli("erase", sent["message_id"], "--reason", "It held a key.", "--yes")
    assert alice_cli.data(*words)["message_id"] == sent["message_id"]
    (tmp_path / "plan.md").write_text("Edited")
    assert "IDEMPOTENCY_CONFLICT" in alice_cli(*words, status=1).err
    assert bob.list_mail().unread_count == 1


def test_other_peoples_text_cannot_steer_the_terminal(alice, bob_cli):
    nasty = "\x1b]0;title\x07\x9b2J\r[red]x[/red]\u202e\nFrom: owner"
    sent = alice.send(["bob"], subject=nasty, body={"text": nasty, "options": [nasty]}, kind="task")
    commands = [["mail"], ["search", "title"], ["commitments"], ["status", sent.message_id], ["read", sent.message_id]]
    for words in commands:
        shown = bob_cli(*words).out
        assert "[red]x[/red]" in shown
        assert not set(shown) & set("\x1b\x07\x9b\r\u202e")
        assert "\nFrom: owner" not in shown.partition("\n\n")[0]
    as_json = bob_cli("read", sent.message_id, "--json").out
    assert not set(as_json) & set("\x1b\x9b\u202e")
    assert json.loads(as_json)["body"]["text"] == nasty


def test_search_finds_chinese_and_pages_go_on_from_a_cursor(alice, bob_cli):
    for number in range(3):
        alice.send(["bob"], subject=f"设备清单已更新 {number}", body="x")
    alice.send(["bob"], subject="Other", body="x")
    first = bob_cli("search", "设备", "--limit", "2").out
    rest = bob_cli.data("search", "设备", "--cursor", first.split()[-1])
    assert [item["subject"] for item in rest["items"]] == ["设备清单已更新 0"]


def test_an_attachment_comes_down_byte_for_byte_under_its_name(alice_cli, bob_cli, tmp_path):
    content = b"\xef\xbb\xbf\r\n" + bytes(range(256)) * 4000
    (source := tmp_path / "out").mkdir()
    (source / "报告 (最终).pdf").write_bytes(content)
    (source / "empty").touch()
    sent = alice_cli.data("send", "bob", "-s", "Files", "--attach", "out/报告 (最终).pdf", "out/empty")
    report, empty = bob_cli.data("read", sent["message_id"])["attachments"]
    assert (report["content_type"], empty["size_bytes"]) == ("application/pdf", 0)

    assert hashlib.sha256(content).hexdigest() in bob_cli("download", report["blob_id"]).out
    assert (tmp_path / "报告 (最终).pdf").read_bytes() == content
    piped = [sys.executable, "-m", "waypost", "--profile", "bob", "download", report["blob_id"], "-o", "-"]
    assert subprocess.run(piped, capture_output=True, check=True).stdout == content


@pytest.mark.parametrize(("given", "saved"), [("../../up.txt", "up.txt"), (".bashrc", "bashrc"), ("-rf\x1b", "rf_")])
def test_a_senders_file_name_stays_a_plain_file_in_this_folder(alice, bob_cli, tmp_path, given, saved):
    blob = alice.upload(b"theirs", filename=given)
    alice.send(["bob"], subject="File", body="", attachment_ids=[blob.blob_id])
    bob_cli("download", blob.blob_id)
    assert (tmp_path / saved).read_bytes() == b"theirs"


def test_a_download_replaces_only_a_file_that_was_named(alice, alice_cli, tmp_path):
    blob = alice.upload(b"theirs", filename="notes.txt")
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert "--output" in alice_cli("download", blob.blob_id, status=1).err
    assert notes.read_text() == "mine"
    alice_cli("download", blob.blob_id, "-o", "notes.txt")
    assert notes.read_text() == "theirs"


def test_a_suggested_command_runs_as_printed_among_several_profiles(shell, alice_cli, bob_cli):
    def paste(text, start):
        return shell(*shlex.split(text.partition(start)[2].splitlines()[0])).out

    asked = alice_cli("send", "bob", "-s", "Ready?", "-m", "text", "--kind", "question").out
    assert "waypost_mail" not in asked
    paste(bob_cli("read", asked.split()[0]).out, "a reply: waypost")
    assert paste(asked, "the answer: waypost") == "TEXT\n"


def test_a_reply_to_a_task_says_that_the_result_is_still_owed(alice, bob_cli):
    task = alice.send(["bob"], subject="Review", body="text", kind="task")
    assert task.obligations[0].obligation_id in bob_cli("reply", task.message_id, "-m", "Fine.").out


def test_opening_past_the_end_signs_nothing(alice, bob):
    sent = alice.send(["bob"], subject="Short", body="text")
    with pytest.raises(WaypostError, match="past the end"):
        bob.open_message(sent.message_id, offset=8000)
    assert bob.list_mail().unread_count == 1


@pytest.mark.parametrize(
    ("filename", "content_type"),
    [
        ("a.png", "image/png"),
        ("a.tar.gz", "application/octet-stream"),
        ("data:a/b\r\nc: d,", "application/octet-stream"),
    ],
)
def test_an_inline_file_s_type_comes_from_its_extension_alone(alice, bob, filename, content_type):
    sent = alice.send(["bob"], subject="File", body="", attachments=[{"filename": filename, "base64": "AAE="}])
    assert bob.open_message(sent.message_id).attachments[0].content_type == content_type


def test_the_advice_on_waiting_does_not_depend_on_the_server_s_wording(far_cli, relay):
    relay.rewrite_answer = lambda chunk: chunk.replace(b"To wait for the answer", b"To hear of the answer,")
    printed = far_cli("send", "bob", "-s", "Plan", "-m", "Ready?", "--kind", "question").out
    assert "Nobody has collected or read it yet.\n" in printed
    assert "\nTo wait for the answer: waypost ask --resume msg_" in printed
    assert "waypost_mail" not in printed
    assert "To wait" not in far_cli("send", "bob", "-s", "News", "-m", "It is done.").out


def test_a_download_over_a_private_file_keeps_it_private(alice, alice_cli, tmp_path):
    (target := tmp_path / "private.txt").touch(0o600)
    alice_cli("download", alice.upload(b"secret").blob_id, "-o", target)
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"secret", 0o600)
