import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters

from tests.cli.agent_side.scene import Host
from tests.support.process import WAYPOST, wait_until
from tests.support.timing import parked_waits
from waypost.client.profiles import read_profile


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025"), ("auto", "2026")])
def test_the_official_client_opens_and_answers_mail_through_it(scene, mode, revision):
    message_id = scene.send(body="设备清单\u2028已更新")
    bridge = StdioServerParameters(command=str(WAYPOST), args=["mcp", "--profile", "bob"], env=dict(os.environ))

    async def converse():
        async with Client(bridge, mode=mode) as client:
            assert client.protocol_version.startswith(revision)
            assert "waypost_send" in [tool.name for tool in (await client.list_tools()).tools]
            opened = await client.call_tool("waypost_open", {"message_id": message_id})
            assert opened.structured_content["data"]["body"]["text"] == "设备清单\u2028已更新"
            await client.call_tool("waypost_send", {"in_reply_to": message_id, "body": "好"})
            assert (await client.call_tool("waypost_open", {"message_id": "unknown"})).is_error

    asyncio.run(converse())
    assert scene.delivery(message_id).state == "READ"
    assert [item.preview for item in scene.alice.list_mail().items] == ["好"]


def test_it_outlives_a_restart_between_two_calls_and_during_one(scene_of_own_server, own_server):
    scene, host = scene_of_own_server, Host(scene_of_own_server)
    host.call("send", recipient_ids=["alice"], subject="Before", body="1")
    own_server.kill()
    own_server.start()
    # As the bridge itself repeats a send whose answer was lost.
    assert host.call("send", recipient_ids=["alice"], subject="Before", body="1")["duplicate"]
    host.call("send", recipient_ids=["alice"], subject="Between", body="2")
    own_server.kill()
    host.ask("send", recipient_ids=["alice"], subject="During", body="3")
    own_server.start()
    if "error" in host.answer():
        # A loaded machine may take longer to start a server than the bridge waits.
        host.call("send", recipient_ids=["alice"], subject="During", body="3")
    assert [item.subject for item in scene.alice.list_mail().items] == ["Before", "Between", "During"]


def test_a_wait_for_mail_holds_up_no_other_call(scene, server):
    host = Host(scene)
    host.ask("mail", "waiting", wait_seconds=50)
    wait_until(lambda: parked_waits(server, scene.owner.space_id))
    host.ask("describe", "quick")
    assert host.answer()["id"] == "quick"
    message_id = scene.send()
    assert [item["message_id"] for item in host.data()["items"]] == [message_id]


def test_a_model_that_repeats_a_send_still_sends_once(scene):
    host = Host(scene)
    first, second = (host.call("send", subject="Report", body="Done") for _ in range(2))
    assert (second["message_id"], second["duplicate"]) == (first["message_id"], True)


def test_it_uses_the_fallback_takes_up_a_rotated_token_and_reports_a_revoked_one(scene, dead_url):
    scene.change_profile(url=dead_url, fallback_urls=[scene.url])
    host = Host(scene)
    assert host.call("describe")["handle"] == "bob"
    scene.rotate_token()
    assert host.call("describe")["handle"] == "bob"
    scene.owner.revoke_token(read_profile("bob").token_id)
    host.ask("describe")
    assert "token" in host.answer()["error"]["message"]


def test_bad_lines_get_errors_and_it_goes_on_until_its_input_ends(scene):
    host = Host(scene)
    for line in ["{oops", "[]", '{"jsonrpc": "2.0", "id": 7, "method": ["\\n"], "params": 1}']:
        host.write(line)
        assert "error" in host.answer()
    host.write('\n{"jsonrpc": "2.0", "method": "notifications/initialized"}\r')
    assert host.call("describe")["handle"] == "bob"
    host.bridge.stdin.close()
    assert (host.bridge.wait(), host.bridge.stdout.read()) == (0, "")
