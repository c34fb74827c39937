"""A new token for an agent on another machine."""

import re

import pytest

from tests.cli.networks.test_other_machines import scopes_of
from waypost.contract.errors import WaypostError


@pytest.mark.both_engines
def test_new_rights_come_by_a_code_into_the_profile_that_held_the_old_token(owner_cli, far, machine, cast):
    far("join", owner_cli.data("invite", "far")["code"], "--profile", "work")
    mislaid = owner_cli.data("agent", "set", "far", "--preset", "teammate")["code"]
    said = owner_cli("agent", "set", "far", "--preset", "assistant")
    assert " waypost join wpi_" in said.out and not re.search("wp_[0-9a-f]{64}", said.out + said.err)
    assert "withdrawn" in far("join", mislaid, status=1).err
    assert far.data("whoami")["scopes"] == ["message.send"]

    assert far.data(*said.out.split()[-2:])["profile"] == "work"
    assert "message.read" in far.data("whoami")["scopes"]
    assert len(cast.admin.get_actor("far").tokens) == 1
    assert "used already" in machine("other")(*said.out.split()[-2:], status=1).err


def test_a_token_given_by_hand_is_replaced_by_a_code_in_each_profile_that_held_it(owner_cli, far, cast):
    old = cast.admin.create_agent("far")
    for name in ("one", "two"):
        far("login", cast.url, "--profile", name, stdin=old.token)
    new = owner_cli.data("token", "rotate", old.token_id, "--now")
    assert "`two`" in far("join", new["code"]).out
    assert [far.data("whoami", "--profile", name)["handle"] for name in ("one", "two")] == ["far", "far"]
    assert scopes_of(cast.url, new["token"]) is None


def test_a_profile_with_another_live_token_of_the_agent_is_left_alone(owner_cli, far, cast):
    old = cast.admin.create_agent("far")
    far("login", cast.url, "--profile", "old", stdin=old.token)
    far("login", cast.url, "--profile", "full", stdin=owner_cli("token", "issue", "far", "--preset", "teammate").out)
    far("join", owner_cli.data("token", "rotate", old.token_id)["code"])
    assert "message.read" in far.data("whoami", "--profile", "full")["scopes"]
    assert far.data("whoami", "--profile", "old")["scopes"] == ["message.send"]


def test_a_token_goes_to_one_holder_by_hand_or_by_its_newest_code(far, cast):
    new = cast.admin.create_agent("far")
    first, second = (cast.admin.hand_over_token(new.token_id) for _ in range(2))
    assert "withdrawn" in far("join", first.code, status=1).err
    assert scopes_of(cast.url, new.token)
    assert "used already" in far("join", second.code, status=1).err
    with pytest.raises(WaypostError, match="never used"):
        cast.admin.hand_over_token(new.token_id)


def test_a_code_is_said_to_last_no_longer_than_its_token(owner_cli, cast):
    issued = owner_cli.data("token", "issue", "alice", "--expires", "1h")
    [token] = cast.admin.inspect("tokens", token_id=issued["token_id"]).items
    assert cast.admin.hand_over_token(token.token_id).expires_at == token.expires_at
