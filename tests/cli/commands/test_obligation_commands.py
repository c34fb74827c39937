import hashlib
from datetime import datetime, timedelta

import pytest


def assign(cli, *to):
    return cli.data("send", *to, "-s", "Review", "-m", "Please.", "--kind", "task")


def test_a_deadline_to_read_takes_one_command(alice_cli, bob_cli):
    sent = alice_cli.data("send", "bob", "-s", "Note", "-m", "Read this.", "--due", "1h30m")
    [owed] = alice_cli.data("status", sent["message_id"])["items"]
    allowed = datetime.fromisoformat(owed["due_at"]) - datetime.fromisoformat(sent["committed_at"])
    assert (owed["expect"], owed["status"], allowed) == ("read", "open", timedelta(minutes=90))
    bob_cli("read", sent["message_id"])
    assert "READ" in alice_cli("status", owed["obligation_id"]).out


def test_commitments_show_both_sides(alice_cli, bob_cli):
    assign(alice_cli, "bob")
    assign(bob_cli, "alice")
    shown = alice_cli("commitments").out
    assert "you owe bob" in shown
    assert "bob owes you" in shown


@pytest.mark.parametrize("by", ["message_id", "obligation_id"])
def test_completing_binds_the_file_and_prints_its_digest(alice_cli, bob_cli, tmp_path, by):
    sent = assign(alice_cli, "bob")
    id_ = (sent | sent["obligations"][0])[by]
    assert "--result-ref" in bob_cli("complete", id_, status=1).err
    (tmp_path / "结果 1.md").write_bytes(b"Approved.\r\n")
    digest = hashlib.sha256(b"Approved.\r\n").hexdigest()
    assert digest in bob_cli("complete", id_, "--result-ref", "结果 1.md").out
    [ended] = alice_cli.data("status", id_)["items"]
    assert (ended["status"], ended["result"]["sha256"], ended["result"]["filename"]) == ("closed", digest, "结果 1.md")


def test_cancelling_a_message_withdraws_it_from_all_who_still_owe_it(alice_cli, bob_cli, cast):
    cast.admin.create_agent("carol", preset="teammate")
    sent = assign(alice_cli, "bob", "carol", "owner")
    bob_cli("complete", sent["message_id"], "--outcome", "declined", "-m", "Not mine.")
    alice_cli("cancel", sent["message_id"])
    statuses = {owed["to"]: owed["status"] for owed in alice_cli.data("status", sent["message_id"])["items"]}
    assert statuses == {"bob": "declined", "carol": "cancelled", "owner": "cancelled"}
    assert "OBLIGATION_CLOSED" in alice_cli("cancel", sent["message_id"], status=1).err


def test_reopening_asks_anew(alice_cli, bob_cli):
    sent = assign(alice_cli, "bob")
    bob_cli("complete", sent["message_id"], "--outcome", "failed", "-m", "No disk.")
    reopened = alice_cli.data("reopen", sent["message_id"], "-m", "There is room now.", "--due", "1d")
    [owed] = bob_cli.data("commitments")["items"]
    assert owed["obligation_id"] == reopened["new_obligation_id"]


def test_a_receipt_signed_through_a_fallback_says_so(alice, bob, waypost, relay, cast):
    relay.stop()
    waypost("login", relay.url, "--fallback", cast.url, stdin=cast.tokens["bob"])
    sent = alice.send(["bob"], subject="Note", body="x")
    waypost("ack", sent.message_id, "received")
    assert alice.list_obligations(message_id=sent.message_id).items[0].state == "DELIVERED_BY_FALLBACK"


def test_a_reopened_task_s_old_id_points_to_the_new_one(alice_cli, bob_cli):
    task = alice_cli.data("send", "bob", "-s", "Review", "-m", "text", "--kind", "task")["message_id"]
    bob_cli("complete", task, "--outcome", "declined", "-m", "Not now.")
    alice_cli("reopen", task)
    [again] = bob_cli.data("commitments")["items"]
    pointer = f"{again['obligation_id']} stands in its place"
    assert pointer in bob_cli("complete", task, "--outcome", "failed", "-m", "No.", status=1).err
    assert pointer in alice_cli("cancel", task, status=1).err
