import re
import shlex
from typing import get_args

import pytest

from tests.support.cast import Owner
from waypost.client import Client, WaypostError
from waypost.client.connection import every
from waypost.client.profiles import load_profile
from waypost.contract.obligations import DeliveryState, Status


def test_a_new_agent_only_sends_until_it_is_given_more(owner_cli, waypost):
    shown = owner_cli("agent", "add", "Night Watch").out
    assert "waypost connect HOST --profile night-watch --install" in shown
    old = load_profile("night-watch")
    assert old.token not in shown
    waypost("send", "-s", "Report", "-m", "All is well.")
    waypost("mail", status=1)

    owner_cli("agent", "set", "Night Watch", "--preset", "assistant")
    waypost("mail")
    with old.client() as client, pytest.raises(WaypostError):
        client.describe()


def test_adding_an_agent_twice_makes_no_second_one(owner_cli):
    assert "bob exists already" in owner_cli("agent", "add", "Bob", status=1).err
    assert [agent["handle"] for agent in owner_cli.data("agent", "list")["items"]] == ["alice", "bob"]


def test_rotating_updates_just_the_profiles_that_held_the_token(owner_cli, bob_cli, waypost, cast):
    [first] = owner_cli.data("token", "list", "bob")["items"]
    second = owner_cli("token", "issue", "bob").out
    waypost("login", cast.url, "--profile", "other", stdin=second)
    assert owner_cli.data("token", "rotate", first["token_id"])["profiles"] == ["bob"]
    assert "message.read" in bob_cli.data("whoami")["scopes"]
    assert load_profile("other").token == second.strip()


def test_a_token_has_just_the_rights_that_were_asked_for(owner_cli, cast):
    issued = owner_cli.data("token", "issue", "alice", "--scope", "message.send", "--to", "bob", "--expires", "1h")
    with Client(cast.url, issued["token"]) as client:
        me = client.describe()
        assert (me.scopes, [entry.handle for entry in me.directory]) == (["message.send"], ["bob"])
        assert issued["token"] not in owner_cli("token", "list").out + owner_cli("agent", "show", "alice").out
        owner_cli("token", "revoke", issued["token_id"])
        with pytest.raises(WaypostError):
            client.describe()


def test_a_token_whose_answer_was_lost_once_is_still_handed_over(owner_cli, cast, relay, monkeypatch):
    def lose_the_first_token(chunk):
        if b'"token":"wp_' not in chunk:
            return chunk
        relay.rewrite_answer = lambda chunk: chunk
        raise ConnectionResetError

    relay.rewrite_answer = lose_the_first_token
    monkeypatch.setenv("WAYPOST_URL", relay.url)
    owner_cli("agent", "add", "carol")
    with load_profile("carol").client() as client:
        assert client.describe().handle == "carol"
    assert [token["status"] for token in owner_cli.data("token", "list", "carol")["items"]] == ["active", "revoked"]


def test_disabling_refuses_an_agent_until_it_is_enabled(owner_cli, bob_cli):
    owner_cli("agent", "disable", "@bob")
    bob_cli("whoami", status=1)
    assert "disabled" in owner_cli("agent", "list").out
    owner_cli("agent", "enable", "bob")
    bob_cli("whoami")


def test_backlog_only_reads_unless_told_to_move(owner_cli, alice, bob, waypost):
    alice.send(["bob"], subject="Review", body="Please.", kind="task")
    owner_cli("agent", "add", "carol", "--preset", "teammate")
    assert "Review" in owner_cli("agent", "backlog", "bob").out
    assert (bob.describe().owed_count, waypost.data("whoami")["owed_count"]) == (1, 0)
    owner_cli("agent", "backlog", "bob", "--move-to", "carol")
    assert (bob.describe().owed_count, waypost.data("whoami")["owed_count"]) == (0, 1)


def test_a_collection_added_later_can_be_pushed_to(owner_cli, waypost, cast, tmp_path):
    owner_cli("collection", "add", "bob", "Notes")
    waypost("login", cast.url, stdin=owner_cli("token", "issue", "bob", "--preset", "teammate", "--memory").out)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.md").write_text("a")
    waypost("memory", "push", "notes", "--collection", "notes")
    assert [row["current_revision"] for row in owner_cli.data("collection", "list", "bob")["items"]] == [1]


def test_an_unknown_space_is_refused_and_a_name_is_not_taken_twice(waypost, cast):
    assert "There is no Space" in waypost("agent", "list", "--space", "absent", status=1).err
    name = f"Twin {cast.admin.space_id}"
    waypost("space", "rename", cast.admin.space_id, name)
    assert "is taken" in waypost("space", "add", name, status=1).err
    waypost("space", "describe", name, "For the release")
    assert "For the release" in waypost("space", "list").out


def test_erase_shows_what_a_search_finds_and_takes_only_that(owner_cli, alice, bob):
    leaks = [alice.send(["bob"], subject=f"Key\n{number}", body="hunter2") for number in range(3)]
    clean = alice.send(["bob"], subject="Clean", body="Nothing")
    shown = owner_cli("erase", "--search", "hunter2", "--reason", "leak", stdin="n\n", status=1).err
    assert [each.message_id in shown for each in (*leaks, clean)] == [True, True, True, False]
    assert '"Key 2"' in shown
    assert "3 messages" in owner_cli("erase", "--search", "-", "--reason", "leak", stdin="hunter2\ny\n").out
    assert "finds nothing" in owner_cli("erase", "--search", "hunter2", "--reason", "leak", "-y", status=1).err
    ids = [leaks[0].message_id, clean.message_id]
    assert owner_cli.data("erase", *ids, "--reason", "leak", "-y")["message_ids"] == ids


def test_erase_asks_for_the_words_on_a_terminal_and_says_where_it_has_not_looked(owner_cli, alice, monkeypatch):
    alice.send(["owner"], subject="Settings", body="See the metadata", metadata={"password": "hunter2"})
    erase = "erase", "--search", "-", "--reason", "leak"
    assert "give the words" in owner_cli(*erase, stdin="", status=2).err

    prompts = []
    monkeypatch.setattr("waypost.cli.inputs.on_terminal", lambda: True)
    monkeypatch.setattr("waypost.cli.inputs.getpass", lambda prompt: prompts.append(prompt) or "hunter2")
    said = owner_cli(*erase, status=1).err
    assert (len(prompts), "finds nothing" in said, "does not look in a message's metadata" in said) == (1, True, True)


def test_lists_still_name_a_retired_agent(owner_cli):
    retired = owner_cli.data("agent", "add", "scout", "--memory")
    owner_cli("agent", "retire", "scout", "--yes")
    owner_cli("agent", "add", "scout")
    for listed in owner_cli("collection", "list").out, owner_cli("token", "list", retired["actor_id"]).out:
        assert "scout~retired" in listed


def test_a_retired_agents_handle_and_profile_are_free_for_another(owner_cli):
    first = owner_cli.data("agent", "add", "scout")
    owner_cli("agent", "retire", "scout", stdin="n\n", status=1)
    assert "Removed its profile" in owner_cli("agent", "retire", "scout", stdin="y\n").out
    assert first["actor_id"] not in owner_cli("agent", "list").out
    second = owner_cli.data("agent", "add", "scout")
    assert (second["handle"], second["profile"]) == ("scout", "scout")
    assert "scout~retired" in owner_cli("agent", "list", "--retired").out


@pytest.mark.parametrize("command", [("invite",), ("agent", "add")])
def test_a_groups_handle_is_not_taken_for_a_new_agents_name(owner_cli, command):
    for name in ("Team", "everyone", "@All"):
        assert "waypost group join team" in owner_cli(*command, name, status=1).err
    assert [agent["handle"] for agent in owner_cli.data("agent", "list")["items"]] == ["alice", "bob"]
    assert owner_cli.data(*command, "Team", "--handle", "lead")["handle"] == "lead"


def test_a_retired_agent_answers_to_the_handle_that_lists_show(owner_cli):
    retired_id = owner_cli.data("agent", "add", "scout")["actor_id"]
    owner_cli("agent", "retire", "scout", "--yes")
    assert owner_cli.data("agent", "show", "@Scout")["actor_id"] == retired_id
    new_id = owner_cli.data("invite", "scout")["actor_id"]
    shown = [owner_cli.data("agent", "show", name)["actor_id"] for name in ("scout", "scout~retired")]
    assert new_id != retired_id and shown == [new_id, retired_id]


def test_a_collection_goes_only_once_its_name_is_typed(owner_cli, alice):
    owner_cli("collection", "add", "alice", "笔记")
    for typed in ("", "y\n"):
        assert "Nothing was removed" in owner_cli("collection", "remove", "笔记", stdin=typed, status=1).err
    assert "Removed 笔记" in owner_cli("collection", "remove", "笔记", stdin="笔记\n").out
    assert "笔记" not in owner_cli("collection", "list").out


def test_a_space_goes_only_once_its_name_is_typed(shell, start_server, monkeypatch):
    # Not on the shared server: the removal's audit entry would be in every later test's audit log.
    server = start_server()
    owner = Owner(server)
    monkeypatch.setenv("WAYPOST_URL", server.url)
    monkeypatch.setenv("WAYPOST_ADMIN_SECRET", server.secret)
    shell("space", "remove", owner.space_id, "--confirm-name", "Another", status=1)
    assert owner.space_id in shell("space", "list").out
    shell("space", "remove", owner.space_id, "--confirm-name", owner.space.display_name)
    assert owner.space_id not in shell("space", "list").out


def test_erase_asks_first(owner_cli, alice, bob):
    sent = alice.send(["bob"], subject="Oops", body="the secret")
    for answer in ("", "n\n"):
        assert '"Oops"' in owner_cli("erase", sent.message_id, "--reason", "leak", stdin=answer, status=1).err
    assert bob.get_message(sent.message_id).body.text == "the secret"
    owner_cli("erase", sent.message_id, "--reason", "leak", stdin="y\n")
    assert "the secret" not in bob.get_message(sent.message_id).body.text

    blob = alice.upload(b"another secret")
    assert owner_cli.data("erase", blob.blob_id, "--reason", "leak", "--yes")["blob_ids"] == [blob.blob_id]
    assert "message, file or wake" in owner_cli("erase", "absent", "--reason", "leak", status=1).err


def test_the_demo_shows_every_state_and_status_in_a_space_of_its_own(waypost, cast):
    space = waypost.data("demo")
    assert waypost.data("demo") == space
    assert cast.admin.overview().message_count == 0

    obligations = list(every(cast.admin.inspect, kind="obligations", space_id=space["space_id"]))
    assert {obligation.state for obligation in obligations} == set(get_args(DeliveryState))
    # The demo invites no people, and only they can answer for each other.
    assert {obligation.status for obligation in obligations} == set(get_args(Status)) - {"answered_by_another"}
    assert {wake.outcome for wake in cast.admin.inspect("wakes", space_id=space["space_id"]).items} == {"ran", "failed"}


def test_setting_a_preset_brings_back_an_agent_whose_token_was_revoked(owner_cli, waypost):
    added = owner_cli.data("agent", "add", "keeper", "--memory")
    owner_cli("token", "revoke", added["token_id"])
    assert owner_cli.data("agent", "set", "keeper", "--preset", "teammate", "--memory")["profiles"] == ["keeper"]
    me = waypost.data("whoami")
    assert (me["consumer_id"], me["resource_grants"]["recipient_ids"]) == (added["consumer_id"], ["*"])
    assert me["memory_collections"][0]["can_write"]


@pytest.mark.parametrize("action", ["revoke", "rotate"])
def test_a_token_in_place_of_its_id_is_neither_sent_nor_echoed(owner_cli, cast, action):
    refusal = owner_cli("token", action, cast.tokens["bob"], status=2).err
    assert "token list" in refusal
    assert cast.tokens["bob"] not in refusal


@pytest.mark.parametrize("is_revoked", [False, True])
def test_setting_a_preset_gives_just_the_rights_that_it_shows_and_says_that_memory_went(owner_cli, waypost, is_revoked):
    added = owner_cli.data("agent", "add", "keeper", "--memory")
    if is_revoked:
        owner_cli("token", "revoke", added["token_id"])
    said = owner_cli("agent", "set", "keeper", "--preset", "report")
    assert waypost.data("whoami")["scopes"] == ["message.send"]
    assert "Its scopes: message.send." in said.err and "--memory" in said.err


@pytest.mark.parametrize(
    ("words", "default"),
    [(["owner", "bob"], "owner"), (["bob"], "bob"), (["owner", "bob", "--default-to", "bob"], "bob"), (["*"], "owner")],
)
def test_a_token_s_unaddressed_mail_goes_where_the_command_says(owner_cli, cast, bob, words, default):
    cast.admin.set_primary_assistant(expected_revision=0, actor_id=bob.describe().actor_id)
    said = owner_cli("token", "issue", "alice", "--to", *words)
    assert f"Mail with no recipient goes to {default}." in said.err
    with Client(cast.url, said.out.strip()) as client:
        sent = client.send(subject="Report", body="Done.")
        assert client.list_obligations(message_id=sent.message_id).items[0].to == default


def test_things_are_renamed_and_described_and_a_typed_name_is_never_given_twice(owner_cli, cast):
    owner_cli("agent", "rename", "alice", "评审")
    assert owner_cli.data("agent", "describe", "评审", "Reads diffs")["handle"] == "alice"
    added = [owner_cli.data("collection", "add", who)["display_name"] for who in ("alice", "bob", "bob")]
    assert added == ["Memory", "Memory (bob)", "Memory (2)"]
    assert "is taken" in owner_cli("collection", "add", "bob", "memory", status=1).err
    owner_cli("collection", "rename", "Memory (2)", "Runbook")
    assert owner_cli("collection", "describe", "runbook", "How to deploy").out == "Saved Runbook: How to deploy\n"


def test_a_token_is_labelled_and_found_by_its_value(owner_cli, waypost):
    issued = owner_cli.data("token", "issue", "alice", "--label", "Laptop")
    assert "Laptop" in owner_cli("token", "list", "alice").out
    owner_cli("token", "label", issued["token_id"], "Old laptop")
    found = waypost("token", "find", stdin=issued["token"]).out
    assert "Old laptop" in found and f"waypost token revoke {issued['token_id']}" in found


def test_suggested_commands_act_on_the_same_space_and_profile_when_pasted(owner_cli, waypost, cast):
    said = owner_cli("agent", "add", "Carol", "--profile", "carol's laptop; 2").out
    suggested = {words[1]: words[1:] for words in map(shlex.split, re.findall(r"waypost [a-z]+ .*", said))}
    waypost(*suggested["agent"])
    assert "message.read" in cast.admin.get_actor("carol").tokens[0].scopes
    waypost(*suggested["send"])
    assert "exists already" in waypost(*suggested["invite"]).err
