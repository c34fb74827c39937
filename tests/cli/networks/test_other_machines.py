"""An agent that runs on another machine than the owner's commands, or in a sandbox."""

import json
import os
import shlex
from pathlib import Path

import pytest

from waypost.client import Client
from waypost.client.profiles import config_dir, load_profile
from waypost.contract.errors import WaypostError


def scopes_of(url, token):
    """None if it is refused."""
    with Client(url, token) as client:
        try:
            return client.describe().scopes
        except WaypostError:
            return None


@pytest.mark.parametrize("handed_by", ["--show-token", "its profile", "the dashboard"])
@pytest.mark.both_engines
def test_new_rights_lock_no_agent_out_and_the_old_token_ends_when_the_new_is_used(owner_cli, waypost, cast, handed_by):
    if handed_by == "the dashboard":
        old = cast.admin.create_agent("far").token
    elif handed_by == "its profile":
        old = owner_cli.data("agent", "add", "far")["token"]
    else:
        old = owner_cli("agent", "add", "far", "--show-token").out.partition("Token: ")[2].split()[0]
        waypost("whoami")
    assert scopes_of(cast.url, old) == ["message.send"]

    mislaid = owner_cli("agent", "set", "far", "--preset", "teammate").out.strip()
    said = owner_cli("agent", "set", "far", "--preset", "assistant")
    assert "Not finished" in said.err and "waypost login" in said.err and "other token" not in said.err
    assert (scopes_of(cast.url, mislaid), scopes_of(cast.url, old)) == (None, ["message.send"])
    assert "message.read" in scopes_of(cast.url, said.out.strip())
    assert scopes_of(cast.url, old) is None


@pytest.mark.parametrize("named", ["old", "new"])
def test_a_rotation_can_be_made_to_hold_at_once(owner_cli, cast, named):
    old = owner_cli.data("agent", "add", "far", "--show-token")
    new = owner_cli.data("token", "rotate", old["token_id"])
    assert (new["profiles"], new["still_live_token_id"]) == ([], old["token_id"])
    said = owner_cli("token", "rotate", {"old": old, "new": new}[named]["token_id"], "--now")
    assert [scopes_of(cast.url, issued["token"]) for issued in (new, old)] == [None, None]
    assert said.out.strip() == load_profile("far").token and scopes_of(cast.url, said.out.strip())


def test_an_agent_here_loses_its_old_token_at_once(owner_cli, alice_cli, cast):
    said = owner_cli("agent", "set", "alice", "--preset", "report")
    assert scopes_of(cast.url, cast.tokens["alice"]) is None and "wp_" not in said.out
    assert alice_cli.data("whoami")["scopes"] == ["message.send"]


def test_a_user_with_no_home_is_told_so_before_an_agent_is_made(owner_cli, monkeypatch):
    monkeypatch.setenv("WAYPOST_CONFIG_DIR", f"{os.devnull}/home")
    assert "WAYPOST_CONFIG_DIR" in owner_cli("agent", "add", "far", status=1).err
    assert len(owner_cli.data("agent", "list")["items"]) == 2


def test_with_nowhere_to_write_a_send_goes_directly_and_once(shell, cast, bob, relay):
    shell("login", relay.url, stdin=cast.tokens["alice"])
    # Permissions would not stop root.
    (config_dir() / "state").rename("aside")
    (config_dir() / "state").touch()
    Path("plan.md").write_text("计划")
    send = ("send", "bob", "-s", "Plan", "-m", "Ready", "--attach", "plan.md")

    relay.lose_answers_to = b"POST /v0/messages "
    said = shell(*send, "--json", status=75)
    assert "not queued" in said.err and not json.loads(said.out)["queued"]
    relay.lose_answers_to = None
    shell(*send, *shlex.split(said.err.split("`")[-2]))
    shell("send", "bob", "-s", "Next", "-m", "Go")
    assert [item.subject for item in bob.list_mail().items] == ["Plan", "Next"]
    assert bob.get_message(bob.list_mail().items[0].message_id).attachment_ids
