"""A seat's token works with its key, and in no other way."""

import asyncio
import hashlib
import stat
from contextlib import aclosing
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.cli.joining.conftest import altered
from tests.cli.seats.conftest import https, join, profile_on, same_seats, seats_url
from tests.support.process import ServerProcess
from tests.support.wire import bearer, http, mcp_request
from waypost.client import NotReached
from waypost.client.hosts.mcp_connection import McpConnection
from waypost.client.joining import seat_key
from waypost.contract.invitations.code import InvitationCode


def every_way_in(seat):
    """Requests that the seat may make."""
    seat.admin.publish_card(seat.profile.actor_id)
    mcp_headers, call = mcp_request("tools/call", {"name": "waypost_describe", "arguments": {}})
    _, listing = mcp_request("tools/list", {})
    a2a = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}}
    Path("a.txt").write_text("a")
    with seat.profile.client() as client:
        blob_id = client.upload(Path("a.txt")).blob_id
    upload = {"request_id": "u", "size_bytes": 0, "sha256": hashlib.sha256().hexdigest(), "content_type": "text/plain"}
    prepared = https(seat.profile, key_of=seat.profile).post("/v0/uploads", json=upload).json()["data"]
    assert prepared["upload_url"].startswith(seat.profile.url)
    return [
        ("GET", "/v0/describe", {}),
        ("POST", "/v0/messages", {"json": {"request_id": "m", "subject": "Hi", "body": {"text": "Hi"}}}),
        ("POST", "/v0/mail", {"json": {"box": "unread", "wait_seconds": 1}}),
        ("GET", f"/v0/blobs/{blob_id}/content", {}),
        ("PUT", f"/v0/uploads/{prepared['upload_id']}/content", {"headers": {"content-type": "text/plain"}}),
        ("POST", "/mcp", {"headers": mcp_headers, "content": call}),
        ("POST", "/mcp", {"headers": mcp_request("tools/list", {})[0], "content": listing}),
        ("POST", f"/a2a/{seat.profile.actor_id}", {"headers": {"a2a-version": "1.0"}, "json": a2a}),
        ("POST", "/v0/seat/renew", {}),
    ]


@pytest.mark.slow
@pytest.mark.both_engines
def test_the_token_alone_is_refused_by_every_way_in_on_both_listeners(seat, seated_server, machine):
    mine = seat.profile
    other = join(seated_server, machine("other"), "other", seat.admin.space_id).profile
    pem = quote(Path(mine.tls.client_cert).read_text())
    claims = bearer(mine.token) | dict.fromkeys(["client-cert", "x-ssl-client-cert", "x-forwarded-client-cert"], pem)
    thieves = [(https(mine), mine.url), (https(mine, key_of=other), mine.url), (http, seated_server.url)]
    for method, path, request in every_way_in(seat):
        # The seat calls first, so that the server has its token in memory.
        own = https(mine, key_of=mine).request(method, path, **request)
        assert own.status_code == 200, (path, own.text)
        for client, url in thieves:
            answer = client.request(method, url + path, **request | {"headers": request.get("headers", {}) | claims})
            assert answer.status_code == 401 and "belongs to a seat" in answer.json()["error"]["message"], path
    card = https(mine).get(f"/a2a/{mine.actor_id}/.well-known/agent-card.json").json()
    assert card["supportedInterfaces"][0]["url"] == f"{mine.url}/a2a/{mine.actor_id}"


def test_a_used_code_a_wrong_fingerprint_and_a_copied_token_are_each_refused(seat, seated_server, machine, far):
    thief, token = machine("thief"), seat.profile.token
    assert "used already" in thief("join", seat.invited.code, status=1).err
    unused = seat.admin.invite_agent("next").code
    assert "fingerprint" in thief("join", altered(unused, fingerprint="0" * 64), status=1).err
    far("send", "owner", "-s", "Hi", "-m", "Hi")
    sent = http.post(f"{seated_server.url}/v0/messages", headers=bearer(token), json={"body": {"text": "Hi"}})
    assert sent.status_code == 401
    assert "belongs to a seat" in thief("login", seated_server.url, stdin=token, status=1).err

    [listed] = seat.admin.list_seats(seat.profile.actor_id).items
    assert (listed.token_id, listed.last_address) == (seat.profile.token_id, "127.0.0.1")
    assert stat.S_IMODE(Path(seat.profile.tls.client_key).stat().st_mode) == 0o600
    seat.admin.revoke_token(listed.token_id)
    assert https(seat.profile, key_of=seat.profile).post("/v0/seat/renew").status_code == 401
    assert seat.admin.list_seats(seat.profile.actor_id).items == []


def test_a_join_is_repeated_only_with_the_same_key(seat, far):
    far("join", seat.invited.code)
    assert profile_on(far) == seat.profile
    Path(seat.profile.tls.client_key).unlink()
    assert "another key" in far("join", seat.invited.code, status=1).err


def test_a_bad_request_or_a_missing_library_leaves_the_code_unused(seat, far, monkeypatch):
    code = seat.admin.invite_agent("next").code
    good = seat_key.certificate_request(Path(seat.profile.tls.client_key)).splitlines()
    for bad in ("", "请求", "\n".join([*good[:-3], good[-3].swapcase(), *good[-2:]])):
        body = {"machine_secret": "0" * 64, "certificate_request": bad}
        answer = https(seat.profile).post("/v0/join", headers=bearer(InvitationCode.parse(code).secret), json=body)
        assert answer.status_code == 400 and "certificate_request" in answer.json()["error"]["message"]
    with monkeypatch.context() as patch:
        patch.setattr(seat_key, "find_spec", lambda _name: None)
        assert "pip install cryptography" in far("join", code, status=1).err
    assert far.data("join", code)["handle"] == "next"


@pytest.mark.both_engines
def test_a_rotated_token_needs_the_same_key_and_one_handed_over_its_new_machines(seat, far, machine):
    old = seat.profile
    rotated = seat.admin.rotate_token(old.token_id, keep_until_used=True)
    # A try without the key must not count as the first use, which ends the old token.
    assert https(old._replace(token=rotated.token)).get("/v0/describe").status_code == 401
    assert old.works()
    far("login", old.url, stdin=rotated.token)
    assert profile_on(far).works() and not old.works()

    code = seat.admin.hand_over_token(seat.admin.rotate_token(rotated.token_id).token_id).code
    machine("new")("join", code)
    moved = profile_on(machine("new"))
    assert moved.works() and moved._replace(tls=old.tls).works() is False


def test_the_owners_rotation_hands_a_seat_a_code_that_makes_a_new_key(seat, seated_server, far, shell):
    here = ("--data", seated_server.folder.path, "--space", seat.admin.space_id)
    far("join", shell.data("agent", "set", "far", "--preset", "report", *here)["code"])
    assert profile_on(far).tls.client_key != seat.profile.tls.client_key and not seat.profile.works()
    assert [each["token_id"] for each in shell.data("agent", "show", "far", *here)["seats"]] == [
        profile_on(far).token_id
    ]


@pytest.mark.slow
def test_a_restore_that_keeps_tokens_keeps_the_seats(start_server, far, shell, tmp_path):
    first = start_server(seats="127.0.0.1:0")
    seat, settings = join(first, far), same_seats(first)
    shell("backup", "--data", first.folder.path, "backup.tar")
    first.stop()
    for name, flags in (("kept", ["--keep-tokens"]), ("ended", [])):
        shell("restore", "--data", tmp_path / name, "backup.tar", *flags)
        with ServerProcess(tmp_path / name, **settings) as restored:
            assert seat.profile.works() is (name == "kept")
            assert http.get(f"{restored.url}/v0/describe", headers=bearer(seat.profile.token)).status_code == 401


def test_servers_on_one_database_share_the_authority(new_shared_store, far, tmp_path):
    store = new_shared_store() | {"seats": "127.0.0.1:0"}
    with ServerProcess(tmp_path / "one", **store) as one, ServerProcess(tmp_path / "two", **store) as two:
        seat = join(one, far)
        assert seat.profile._replace(url=seats_url(two)).works()
        assert https(seat.profile._replace(url=seats_url(two))).get("/v0/describe").status_code == 401


def test_a_seats_rotated_token_is_not_handed_over_without_a_key(seat, far):
    code = seat.admin.hand_over_token(seat.admin.rotate_token(seat.profile.token_id).token_id).code
    secret = bearer(InvitationCode.parse(code).secret)
    answer = https(seat.profile).post("/v0/join", headers=secret, json={"machine_secret": "0" * 64})
    assert answer.status_code == 400 and "replaces a seat's token" in answer.json()["error"]["message"]
    far("join", code)


@pytest.mark.slow
def test_a_join_is_audited_once_with_an_address_that_the_caller_can_not_choose(start_server, far):
    seat = join(start_server(seats="127.0.0.1:0", public_origin="https://mail.example.com"), far)
    invited = seat.admin.invite_agent("next")
    for _ in range(2):
        far("join", invited.code, "--header", "X-Forwarded-For: 203.0.113.9")
    entry, first = seat.admin.inspect("audit", type="agent.join").items
    assert (entry.by, entry.actor_id, entry.token_id) == ("@next", invited.actor_id, invited.token_id)
    assert entry.details == {"invitation_id": invited.invitation_id, "caller_address": "127.0.0.1", "is_seat": True}
    assert first.by == "@far"


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_replaced_authority_is_trusted_no_more_once_a_seat_has_joined_again(start_server, far, shell):
    server = start_server(seats="127.0.0.1:0")
    seat = join(server, far)
    here, unused = ("--data", server.folder.path), seat.admin.invite_agent("next")
    assert f"token rotate {seat.profile.token_id}" in shell("rotate-authority", *here).out
    server.restart(**same_seats(server))
    assert "CERTIFICATE_VERIFY_FAILED" in far("whoami", status=75).err
    assert not seat.admin.list_invitations(actor_id=unused.actor_id).items
    far("join", shell.data("token", "rotate", seat.profile.token_id, *here, "--space", seat.admin.space_id)["code"])
    assert "message.read" in far.data("whoami")["scopes"]
    assert profile_on(far).tls.seat_authority != seat.profile.tls.seat_authority


def test_a_replaced_key_goes_with_its_last_profile_and_a_running_bridge_takes_the_new_one(seat, far, monkeypatch):
    monkeypatch.setenv("WAYPOST_CONFIG_DIR", str(far.config))
    old, bridge = seat.profile, McpConnection(seat.profile)
    (other := old._replace(name="other", consumer_id="con_other")).save()

    def join_again():
        token_id = seat.admin.rotate_token(profile_on(far).token_id).token_id
        far("join", seat.admin.hand_over_token(token_id).code)
        return Path(profile_on(far).tls.client_key).stem

    def kept():
        return {file.stem for file in far.config.glob("seats/*.*")}

    join_again()
    newest = join_again()
    assert kept() == {Path(old.tls.client_key).stem, newest}
    other.delete()
    assert kept() == {newest}

    async def ask_twice():
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        async with aclosing(bridge):
            # The bridge repeats a call that did not reach the server.
            with pytest.raises(NotReached):
                await bridge.request(request)
            return await bridge.request(request)

    assert asyncio.run(ask_twice())["result"]["tools"]
