"""`invite` on the owner's machine, and `join` on another."""

import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.joining.conftest import altered
from tests.support.wire import bearer, http
from waypost.contract.errors import Code, WaypostError
from waypost.contract.invitations.code import InvitationCode


def post_join(url, code, machine_secret=None):
    body = {"machine_secret": machine_secret or os.urandom(32).hex()}
    return http.post(f"{url}/v0/join", headers=bearer(InvitationCode.parse(code).secret), json=body)


def states(owner_cli):
    return [(each["state"], each["used"]) for each in owner_cli.data("invitation", "list", "--all")["items"]]


@pytest.mark.both_engines
def test_a_code_works_on_one_machine_and_only_there_again(owner_cli, far, machine, cast):
    new = owner_cli.data("invite", "远方", "--preset", "teammate")
    assert new["command"].endswith(f"waypost join {new['code']}")
    assert "远方" in owner_cli("invitation", "list").out

    assert "You are 远方" in far("join", new["code"]).out
    far("send", "team", "-s", "Hello", "-m", "From afar")
    assert "used already" in machine("thief")("join", new["code"], status=1).err
    assert far.data("join", stdin=new["code"])["profile"] == "远方"
    assert [token.token_id for token in cast.admin.get_actor("远方").tokens] == [new["token_id"]]
    assert states(owner_cli) == [("used", 1)] and owner_cli.data("invitation", "list")["items"] == []
    assert "used already" in owner_cli("invitation", "withdraw", new["invitation_id"], status=1).err

    owner_cli("token", "revoke", new["token_id"])
    assert "its token has ended" in far("join", new["code"], status=1).err


def test_a_join_whose_answer_was_lost_is_repeated_by_the_same_machine(owner_cli, far, machine, relay):
    code = altered(owner_cli.data("invite", "far")["code"], addresses=[relay.url])
    relay.lose_answers_to = b"POST /v0/join "
    assert "again" in far("join", code, status=75).err
    relay.lose_answers_to = None
    assert states(owner_cli) == [("used", 1)]
    assert "used already" in machine("other")("join", code, status=1).err
    assert far.data("join", code)["scopes"] == ["message.send"]


@pytest.mark.both_engines
def test_machines_that_race_get_the_uses_allowed_each_with_its_own_token_and_consumer(owner_cli, cast):
    code = owner_cli.data("invite", "far", "--preset", "assistant", "--uses", "3")["code"]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: post_join(cast.url, code), range(8)))
    assert sorted(answer.status_code for answer in answers) == [200] * 3 + [401] * 5
    joined = [answer.json()["data"] for answer in answers if answer.is_success]
    assert len({each["consumer_id"] for each in joined}) == 3
    live = cast.admin.get_actor("far").tokens
    assert {token.token_id for token in live} == {each["token_id"] for each in joined}
    assert all("message.read" in token.scopes for token in live)


@pytest.mark.both_engines
def test_withdrawing_refuses_the_code_and_keeps_who_has_joined(owner_cli, far, machine, cast):
    new = owner_cli.data("invite", "far", "--uses", "2")
    far("join", new["code"])
    assert "still work" in owner_cli("invitation", "withdraw", new["invitation_id"]).out
    assert "withdrawn" in machine("late")("join", new["code"], status=1).err
    assert far.data("whoami")["handle"] == "far" and len(cast.admin.get_actor("far").tokens) == 1
    assert "begins inv_" in owner_cli("invitation", "withdraw", new["code"], status=2).err


def test_a_code_ends_with_its_token_and_waits_while_its_agent_is_disabled(owner_cli, far):
    new = owner_cli.data("invite", "far")
    owner_cli("agent", "disable", "far")
    assert "disabled" in far("join", new["code"], status=1).err
    assert states(owner_cli) == [("open", 0)]
    owner_cli("agent", "enable", "far")
    owner_cli("token", "revoke", new["token_id"])
    assert "withdrawn" in far("join", new["code"], status=1).err


def test_an_agent_that_exists_gets_one_more_machine_with_its_rights(owner_cli, far, cast):
    [before] = cast.admin.get_actor("alice").tokens
    said = owner_cli("invite", "alice")
    assert "exists already" in said.err
    me = far.data("join", said.out.split()[-1])
    assert sorted(me["scopes"]) == sorted(before.scopes) and me["consumer_id"] != before.consumer_id
    assert "is a person" in owner_cli("invite", "owner", status=1).err


def test_another_agents_profile_is_replaced_only_when_asked(owner_cli, far, cast):
    far("login", cast.url, "--profile", "far", stdin=cast.tokens["alice"])
    code = owner_cli.data("invite", "far")["code"]
    assert "--replace" in far("join", code, "--profile", "far", status=1).err
    assert far.data("join", code)["profile"] == "far-2"
    assert far.data("whoami", "--profile", "far")["handle"] == "alice"
    far("join", code, "--profile", "far", "--replace")
    assert far.data("whoami", "--profile", "far")["handle"] == "far"


def test_the_same_agents_profile_for_another_address_is_replaced_only_when_asked(owner_cli, far, relay):
    code = owner_cli.data("invite", "far")["code"]
    far("join", code)
    moved = altered(code, addresses=[relay.url])
    assert "left as it is" in far("join", moved, status=1).err
    assert relay.url in far("join", moved, "--replace").out
    assert [path.name for path in (far.config / "profiles").iterdir()] == ["far.json"]


def test_both_ends_say_that_a_loopback_address_reaches_no_other_machine(owner_cli, far, relay):
    said = owner_cli("invite", "far")
    assert "No other machine can use this code" in said.err and "--seats 0.0.0.0:8788" in said.err
    relay.stop()
    refused = far("join", altered(said.out.split()[-1], addresses=[relay.url]), status=75)
    relay.start()
    assert "works only on the server's own machine" in refused.err


def test_the_next_address_is_tried_and_the_others_are_kept(owner_cli, far, relay, cast):
    relay.stop()
    far("join", altered(owner_cli.data("invite", "far")["code"], addresses=[relay.url, cast.url]))
    relay.start()
    saved = json.loads((far.config / "profiles/far.json").read_text())
    assert (saved["url"], saved["fallback_urls"]) == (relay.url, [cast.url])


def test_a_host_is_set_up_in_the_same_command(owner_cli, far, tmp_path):
    code = owner_cli.data("invite", "far", "--preset", "assistant")["code"]
    assert far.data("join", code, "--connect", "cursor")["handle"] == "far"
    assert "waypost" in json.loads((tmp_path / ".cursor/mcp.json").read_text())["mcpServers"]


def test_a_retry_of_an_invitation_has_no_code(cast):
    first, again = (cast.admin.invite_agent("far", request_id="once") for _ in range(2))
    assert first.code and (again.invitation_id, again.code, again.command) == (first.invitation_id, None, None)


def test_another_spaces_invitation_is_neither_listed_nor_withdrawn(cast, outsider):
    new = cast.admin.invite_agent("far")
    with outsider.owner.client() as other:
        assert other.list_invitations().items == []
        for call, some_id in (other.withdraw_invitation, new.invitation_id), (other.hand_over_token, new.token_id):
            with pytest.raises(WaypostError) as refused:
                call(some_id)
            assert refused.value.code == Code.NOT_FOUND


def test_a_damaged_code_is_refused_and_never_read_as_another():
    code, chance = (
        InvitationCode(["https://mail.example.com", "https://[fd00::1]:9"], "s" * 32, "f" * 64),
        random.Random(1),
    )
    text = code.text()
    assert InvitationCode.parse(f" {text[:40]}\r\n  {text[40:]}\n") == code
    damaged = [text[:cut] for cut in range(len(text))] + ["wp_abc", "wpi_计划", "wpi_" + "A" * 100_000]
    damaged += [f"{text[:at]}{chance.choice('aZ0-_!')}{text[at + 1 :]}" for at in range(len(text) - 1)]
    damaged += [altered(text, addresses=each) for each in ([], ["http://mail.example.com"], ["http://["], [7])]
    for each in set(damaged) - {text}:
        with pytest.raises(WaypostError, match="code"):
            InvitationCode.parse(each)


def test_a_saved_profiles_headers_go_to_no_address_that_it_does_not_name(owner_cli, far, relay):
    def headers_after_joining(name, *options, more=()):
        code = owner_cli.data("invite", name)["code"]
        far("join", altered(code, addresses=[*more, *InvitationCode.parse(code).addresses]), *options)
        return json.loads((far.config / "profiles" / f"{name}.json").read_text())["headers"]

    saved = headers_after_joining("first", "--header", "X-Proxy: secret")
    assert saved and headers_after_joining("second") == saved
    assert headers_after_joining("third", more=[relay.url]) == {}
