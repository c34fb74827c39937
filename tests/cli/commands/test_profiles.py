import json
import stat

import pytest

from tests.support.timing import at_once
from waypost.client.profiles import Profile, load_profile, profile_names, profile_path


@pytest.mark.parametrize("pasted", ["{}", "{} \n", "\ufeff{}\r\n", "  {}\n\n", "Bearer {}"])
def test_login_takes_a_token_as_people_paste_it(waypost, cast, pasted):
    waypost("login", f"{cast.url}/mcp/", stdin=pasted.format(cast.tokens["bob"]))
    assert waypost.data("whoami")["handle"] == "bob"
    assert stat.S_IMODE(profile_path("bob").stat().st_mode) == 0o600
    assert stat.S_IMODE(profile_path("bob").parent.stat().st_mode) == 0o700


@pytest.mark.parametrize(("token", "status"), [("wp_wrong", 1), ("", 2), ("wp_two\nlines", 1), ("令牌", 1)])
def test_login_saves_nothing_for_a_bad_token(waypost, cast, token, status):
    waypost("login", cast.url, stdin=token, status=status)
    assert profile_names() == []


def test_a_handle_that_two_spaces_share_overwrites_no_profile(owner_cli, waypost):
    first = owner_cli.data("agent", "add", "稳稳")
    space_id = waypost.data("space", "add", "Second")["space_id"]
    second = waypost.data("agent", "add", "稳稳", "--space", space_id)
    assert (first["profile"], second["profile"]) == ("稳稳", "稳稳-2")
    assert waypost.data("whoami", "--profile", "稳稳")["actor_id"] == first["actor_id"]


def test_the_flag_comes_before_the_environment_and_nothing_is_guessed(waypost, alice_cli, bob_cli, cast, monkeypatch):
    assert "alice, bob" in waypost("whoami", status=1).err
    monkeypatch.setenv("WAYPOST_TOKEN", cast.tokens["alice"] + " ")
    assert waypost.data("whoami")["handle"] == "alice"
    monkeypatch.setenv("WAYPOST_PROFILE", "bob")
    assert waypost.data("whoami")["handle"] == "bob"
    assert json.loads(waypost("--json", "--profile", "alice", "whoami").out)["handle"] == "alice"


def test_a_profile_saved_by_notepad_works_and_a_broken_one_is_named(bob_cli):
    path = profile_path("bob")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert bob_cli.data("whoami")["handle"] == "bob"
    for broken in ("{", "[]", '{"url": 1, "token": "x"}', '{"ulr": "x"}'):
        path.write_text(broken)
        assert str(path) in bob_cli("whoami", status=1).err


def test_a_profile_s_name_is_never_a_path(waypost, cast):
    assert "can't name a profile" in waypost("login", cast.url, "--profile", "../x", stdin="token", status=1).err


def test_login_replaces_another_identity_s_profile_only_when_told_to(waypost, alice_cli, cast):
    before, login = profile_path("alice").read_bytes(), ("login", cast.url, "--profile", "alice")
    assert "--replace" in waypost(*login, stdin=cast.tokens["bob"], status=1).err
    assert profile_path("alice").read_bytes() == before
    waypost(*login, "--replace", stdin=cast.tokens["bob"])
    assert alice_cli.data("whoami")["handle"] == "bob"


def test_login_renews_the_same_agent_s_profile_and_says_if_its_address_changed(owner_cli, bob_cli, waypost, relay):
    token = owner_cli("token", "issue", "bob").out
    old_url = load_profile("bob").url
    assert f"It named {old_url} before" in waypost("login", relay.url, "--profile", "bob", stdin=token).out
    assert bob_cli.data("whoami")["scopes"] == ["message.send"]


def test_login_points_out_the_agent_s_profile_with_an_ended_token_and_leaves_it(owner_cli, bob_cli, waypost, cast):
    [old] = owner_cli.data("token", "list", "bob")["items"]
    new = cast.admin.rotate_token(old["token_id"]).token
    assert "--profile bob" in waypost("login", cast.url, "--profile", "renewed", stdin=new).out
    assert load_profile("bob").token == cast.tokens["bob"]


def test_agents_of_one_name_that_are_saved_at_once_each_get_a_profile():
    def saver(consumer_id):
        return lambda: Profile(None, "http://mail.example", "wp_x", handle="bot", consumer_id=consumer_id).save_new()

    saved = at_once(*map(saver, "abcdef"))
    assert sorted(load_profile(profile.name).consumer_id for profile in saved) == list("abcdef")


def test_another_profile_that_can_not_be_opened_does_not_fail_a_send(alice_cli, shell):
    profile_path("broken").mkdir()
    assert alice_cli("send", "bob", "-s", "Hello", "-m", "text").out.startswith("msg_")
    assert str(profile_path("broken")) in shell("whoami", "--profile", "broken", status=1).err
