import hashlib
import threading

import pytest

from tests.cli.commands.conftest import logged_in


@pytest.fixture
def carol_cli(shell, cast):
    return logged_in(shell, cast.url, cast.admin.create_agent("carol", preset="teammate").token, "carol")


def task(cli, *more, to="team"):
    return cli.data("send", to, "-s", "Build", "-m", "Please.", "--kind", "task", *more)["message_id"]


def test_a_teams_task_is_claimed_reported_on_and_completed(alice_cli, bob_cli, carol_cli):
    build = task(alice_cli)
    for listing in ("mail", "whoami"):
        assert "0 unread, 0 owed, 1 free to claim" in bob_cli(listing).out
    assert build in bob_cli("commitments", "--side", "claimable").out
    assert f"waypost claim {build}" in bob_cli("read", build).out

    claimed = bob_cli("claim", "--lease", "2h").out
    assert (claimed.splitlines()[0], claimed.splitlines()[-1]) == (build, "Please.")
    assert "You owe:" in claimed
    assert carol_cli.data("claim", status=4)["task"] is None
    assert "@bob holds this task" in carol_cli("claim", build, status=1).err
    assert "You owe" not in carol_cli("read", build).out

    assert "yours until" in bob_cli("progress", build, "-m", "Half\nHolder: eve\x1b[2J").out
    shown = alice_cli("status", build).out.splitlines()
    assert [line.split() for line in shown if line.startswith("Holder")] == [["Holder:", "bob"]]
    assert any(line.startswith("Lease:") and "until" in line for line in shown)
    assert "Half Holder: eve\\u001b[2J" in alice_cli("commitments").out

    assert hashlib.sha256(b"- built").hexdigest() in bob_cli("complete", build, "--result", "- built").out
    assert alice_cli("ask", "--resume", build).out == "- built\n"


def test_a_released_task_goes_to_the_next_with_its_notes(alice_cli, bob_cli, carol_cli):
    build = task(alice_cli)
    bob_cli("claim", build)
    assert "back with team" in bob_cli("complete", build, "--outcome", "released", "-m", "No disk here.").out
    assert "No disk here." in carol_cli("claim").out


def test_a_task_waits_for_acceptance_of_another_and_shows_its_result(alice_cli, bob_cli):
    design = task(alice_cli, "--needs-acceptance")
    build = task(alice_cli, "--after", design)
    bob_cli("claim")
    assert "is submitted" in bob_cli("complete", design, "--result", "Use a queue.").out
    bob_cli("claim", status=4)
    assert "is closed" in alice_cli("accept", design).out
    shown = bob_cli("claim").out
    assert shown.startswith(build)
    assert "from bob: Use a queue." in shown
    assert "result.txt" in shown


def test_a_result_can_be_sent_back_and_a_free_task_cancelled(alice_cli, bob_cli):
    design, spare = task(alice_cli, "--needs-acceptance"), task(alice_cli)
    bob_cli("claim")
    bob_cli("complete", design, "--result", "Draft")
    assert alice_cli.data("reopen", design, "-m", "More.")["status"] == "reopened"
    assert alice_cli.data("cancel", spare)["status"] == "cancelled"


def test_reassigning_frees_a_task_or_gives_it_to_another(alice_cli, bob_cli, carol_cli):
    build = task(alice_cli)
    bob_cli("claim")
    assert "is unclaimed" in alice_cli("reassign", build).out
    moved = alice_cli.data("reassign", build, "carol", "-m", "You know it best.")
    assert [owed["obligation_id"] for owed in carol_cli.data("commitments")["items"]] == [moved["new_obligation_id"]]


def test_assigning_to_each_makes_every_member_owe_it(alice_cli, bob_cli, carol_cli):
    build = task(alice_cli, "--assign", "each")
    owed = alice_cli.data("status", build)["items"]
    assert {each["to"] for each in owed} == {"bob", "carol"}
    assert alice_cli.data("status", owed[1]["obligation_id"])["items"] == owed[1:]
    stranger = carol_cli if owed[1]["to"] == "bob" else bob_cli
    assert "NOT_FOUND" in stranger("status", owed[1]["obligation_id"], status=1).err


def test_a_waiting_claim_whose_answer_was_lost_takes_one_task(far_cli, bob_cli, relay):
    first, second = task(bob_cli), task(bob_cli)
    relay.lose_answers_to = b"POST /v0/tasks/claim"
    mending = threading.Timer(0.5, setattr, [relay, "lose_answers_to", None])
    mending.start()
    assert far_cli.data("claim", "--wait", "1m")["message_id"] == first
    mending.join()
    assert bob_cli.data("status", second)["items"][0]["status"] == "unclaimed"


def test_a_choice_is_made_with_a_note(alice_cli, bob_cli):
    options = ("--expect", "choice", "--option", "Yes", "--option", "No")
    asked = alice_cli.data("send", "bob", "-s", "Ship?", "-m", "", *options)["message_id"]
    assert "a choice: waypost reply" in bob_cli("read", asked).out
    assert "still owe the choice" in bob_cli("reply", asked, "-m", "Hang on").out
    answer = bob_cli.data("reply", asked, "-m", "No", "--note", "Tests fail.")["message_id"]
    shown = alice_cli("status", asked).out
    assert "No (by bob)" in shown
    assert "Tests fail." in shown
    assert "Their note:  Tests fail." in alice_cli("read", answer).out


def test_a_reply_to_all_invites_and_names_whom_it_missed(alice_cli, bob_cli, carol_cli, cast):
    gone = cast.admin.create_agent("dave", preset="teammate")
    plan = alice_cli.data("send", "bob", "dave", "-s", "Plan", "-m", "Thoughts?")["message_id"]
    cast.admin.disable_actor(gone.actor_id)
    printed = bob_cli("reply", plan, "--all", "--invite", "carol", "-m", "Carol knows.").out
    assert "did not go to @dave" in printed
    for cli in (alice_cli, carol_cli):
        assert [item["preview"] for item in cli.data("mail")["items"]] == ["Carol knows."]


def test_a_forward_needs_no_text_and_waits_in_the_outbox(far_cli, bob_cli, carol_cli, relay):
    news = bob_cli.data("send", "alice", "-s", "News", "-m", "It works.")["message_id"]
    relay.stop()
    far_cli("send", "carol", "--forward", news, stdin="Meant for the script around it", status=75)
    assert f"a forward of {news}" in far_cli("outbox").out
    relay.start()
    far_cli("outbox", "flush")
    [copy] = carol_cli.data("mail")["items"]
    shown = carol_cli("read", copy["message_id"]).out
    assert (copy["subject"], shown.endswith("It works.\n"), "Meant for" in shown) == ("Fwd: News", True, False)


def test_a_plain_send_is_queued_with_none_of_the_newer_fields(far_cli, relay):
    """So the same command still matches the entry that an earlier version queued for it."""
    relay.stop()
    far_cli("send", "bob", "-s", "Plan", "-m", "x", status=75)
    far_cli("reply", "msg_1", "-m", "x", status=75)
    fields = {name for entry in far_cli.data("outbox")["items"] for name in entry}
    sent = {"recipient_ids", "subject", "in_reply_to", "kind", "body", "request_id"}
    assert fields == sent | {"entry", "queued_at", "files", "error"}


def test_a_sender_learns_when_it_talks_to_nobody(alice_cli, bob_cli, carol_cli):
    def send(to):
        return alice_cli("send", to, "-s", "Hello", "-m", "Anyone?").out

    first = send("bob")
    assert "No recipient has ever signed" in first
    bob_cli("read", first.splitlines()[0])
    assert "Its recipient last read mail at" in send("bob")
    assert "1 of its 2 recipients never signed" in send("team")
    rows = {line.split()[0]: line for line in alice_cli("whoami").out.splitlines() if line}
    assert ("never" in rows["bob"], "never" in rows["carol"], "bob, carol" in rows["team"]) == (False, True, True)
