from concurrent.futures import ThreadPoolExecutor

import pytest

from waypost.client.outbox import Outbox
from waypost.client.profiles import load_profile


def subjects(reader):
    return [item.subject for item in reader.list_mail().items]


def queue(cli, subject, *more, to="bob"):
    return cli("send", to, "-s", subject, "-m", "text", *more, status=75)


def test_mail_queued_with_the_server_down_arrives_in_order_and_once(far_cli, relay, bob, tmp_path):
    (tmp_path / "plan.md").write_text("as it was")
    relay.stop()
    assert "queued here, not in the mailbox yet" in queue(far_cli, "first").err
    queue(far_cli, "second", "--attach", "plan.md")
    queue(far_cli, "first")
    (tmp_path / "plan.md").write_text("edited since")
    assert [entry["subject"] for entry in far_cli.data("outbox")["items"]] == ["first", "second"]
    far_cli("outbox", "flush", status=75)

    relay.start()
    far_cli("send", "bob", "-s", "third", "-m", "text")
    far_cli("outbox", "flush")
    assert subjects(bob) == ["first", "second", "third"]
    [file] = bob.open_message(bob.list_mail().items[1].message_id).attachments
    assert bob.get_blob(file.blob_id, offset=0).text == "as it was"
    assert far_cli.data("outbox")["items"] == []
    assert not list(tmp_path.glob("**/outbox-files/*"))


@pytest.mark.parametrize("lost", [b"POST /v0/uploads ", b"PUT /v0/uploads/", b"/commit ", b"POST /v0/messages "])
def test_an_answer_lost_at_any_step_still_gives_one_message(far_cli, relay, bob, tmp_path, lost):
    (tmp_path / "plan.md").write_text("plan")
    relay.lose_answers_to = lost
    queue(far_cli, "once", "--attach", "plan.md")
    relay.lose_answers_to = None
    far_cli("outbox", "flush")
    assert [(item.subject, item.attachment_count) for item in bob.list_mail().items] == [("once", 1)]


def test_trying_again_after_something_else_delivered_it_sends_no_second(far_cli, relay, bob):
    relay.stop()
    queue(far_cli, "once")
    relay.start()
    [flushed] = far_cli.data("outbox", "flush")["sent"]
    again = far_cli.data("send", "bob", "-s", "once", "-m", "text")
    assert (again["message_id"], again["duplicate"]) == (flushed["message_id"], True)
    assert subjects(bob) == ["once"]


def test_a_refused_entry_is_set_aside_blocks_no_other_and_can_be_retried(far_cli, relay, cast, bob):
    relay.stop()
    queue(far_cli, "early", to="carol")
    queue(far_cli, "mistyped", to="nobody")
    queue(far_cli, "fine")
    relay.start()
    assert "Entry 1 (early) was refused" in far_cli("outbox", "flush", status=1).err
    assert subjects(bob) == ["fine"]
    assert "2 earlier messages" in far_cli("send", "bob", "-s", "next", "-m", "text").err

    cast.admin.create_agent("carol")
    assert len(far_cli.data("outbox", "retry", "1")["sent"]) == 1
    far_cli("outbox", "drop", "2")
    assert far_cli("outbox").out == "Nothing waits here.\n"


def test_a_blocked_entry_leaves_no_upload_and_its_retry_uploads_again(far_cli, relay, cast, bob, tmp_path):
    policy = {"mode": "block", "all_agents": True, "rules": [{"kind": "credential"}]}
    cast.admin.set_policy(0, enabled=True, **policy)
    (tmp_path / "deploy.env").write_text("OPENAI_KEY=sk-abcdefghijklmnop1234")
    relay.stop()
    queue(far_cli, "keys", "--attach", "deploy.env")
    relay.start()
    assert "is removed" in far_cli("outbox", "flush", status=1).err
    assert cast.admin.inspect("blobs").items == []

    cast.admin.set_policy(1, enabled=False, **policy)
    far_cli("outbox", "retry", "1")
    assert [item.attachment_count for item in bob.list_mail().items] == [1]


def test_queued_mail_waits_through_a_revoked_token_for_the_next_one(far_cli, owner_cli, relay, bob):
    relay.stop()
    queue(far_cli, "patient")
    relay.start()
    [token] = owner_cli.data("token", "list", "alice")["items"]
    owner_cli("token", "revoke", token["token_id"])
    far_cli("outbox", "flush", status=1)
    assert "UNAUTHENTICATED" in far_cli("send", "bob", "-s", "refused at once", "-m", "text", status=1).err

    far_cli("login", relay.url, stdin=owner_cli("token", "issue", "alice", "--preset", "teammate").out)
    far_cli("outbox", "flush")
    assert subjects(bob) == ["patient"]


def test_racing_flushes_keep_the_order(far_cli, relay, bob):
    relay.stop()
    for number in range(8):
        queue(far_cli, str(number))
    relay.start()
    profile = load_profile("far")

    def flush(_):
        with profile.client() as client:
            return len(Outbox(profile).flush(client).sent)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(flush, range(4))) == 8
    assert subjects(bob) == list("01234567")


def test_mail_queued_under_a_replaced_environment_token_is_not_forgotten(
    shell, cast, relay, bob, monkeypatch, tmp_path
):
    (tmp_path / "plan.md").write_text("plan")
    monkeypatch.setenv("WAYPOST_URL", relay.url)
    monkeypatch.setenv("WAYPOST_TOKEN", cast.tokens["alice"])
    relay.lose_answers_to = b"POST /v0/messages "
    queue(shell, "stored unbeknown")
    queue(shell, "never sent", "--attach", "plan.md")
    relay.lose_answers_to = None

    rotated = cast.admin.rotate_token(cast.admin.get_actor("alice").tokens[0].token_id)
    monkeypatch.setenv("WAYPOST_TOKEN", rotated.token)
    assert "another token" in shell("send", "owner", "-s", "next", "-m", "text").err
    shell("outbox", "adopt", shell("outbox").err.split()[-1])
    assert subjects(bob) == ["stored unbeknown", "never sent"]
    assert shell("outbox") == ("Nothing waits here.\n", "")


def test_a_token_has_one_outbox_whether_a_profile_or_the_environment_gives_it(far_cli, shell, cast, relay, monkeypatch):
    relay.stop()
    queue(far_cli, "shared")
    monkeypatch.setenv("WAYPOST_URL", cast.url)
    monkeypatch.setenv("WAYPOST_TOKEN", cast.tokens["alice"])
    assert len(shell.data("outbox", "flush")["sent"]) == 1
    assert shell.data("outbox", "--profile", "far")["items"] == []
    shell("outbox", "--profile", "far", "flush")


def test_a_send_that_died_before_it_could_say_so_is_a_retry_when_run_again(alice_cli, bob, monkeypatch):
    def die(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("waypost.cli.agent.sending.say", die)
        alice_cli("send", "bob", "-s", "once", "-m", "text", status=130)
    assert "already delivered" in alice_cli("send", "bob", "-s", "once", "-m", "text").out
    assert subjects(bob) == ["once"]


def test_a_send_that_fails_on_this_machine_says_that_its_message_is_still_queued(shell, monkeypatch):
    monkeypatch.setenv("WAYPOST_URL", "https://127.0.0.1:9")
    monkeypatch.setenv("WAYPOST_TOKEN", "token")
    monkeypatch.setenv("WAYPOST_CA_CERT", "missing.pem")
    told = shell("send", "-s", "Hello", "-m", "text", status=1).err
    assert Outbox(load_profile()).has_waiting()
    assert "missing.pem" in told and "still queued" in told


def test_the_commands_that_it_suggests_name_the_same_profile(far_cli, relay):
    relay.stop()
    told = far_cli("send", "bob", "-s", "Hello", "-m", "text", status=75).err
    assert "`waypost outbox flush --profile far`" in told
