"""Hooks, the bridge and `doctor`, when the server is slow or away."""

import json
import socket
import threading

import pytest

from tests.cli.agent_side.conftest import dead_url, home, scene  # noqa: F401
from tests.cli.agent_side.scene import OPEN_SESSION, STOP, Host, hook, notice, result
from tests.support.process import wait_until
from waypost.client.listener import hook_patience
from waypost.client.listener.conversation import hook_will_wake
from waypost.client.listener.store import Store
from waypost.client.profiles import read_profile

# The fixtures above are imported, which the linter takes for redefinitions.
# ruff: noqa: F811


@pytest.mark.parametrize("way", ["direct", pytest.param("fallback", marks=pytest.mark.slow)])
def test_a_hook_waits_for_a_slow_server(scene, relay, dead_url, way):
    message_id = scene.send()
    relay.added_seconds = 0.3
    scene.change_profile(**{"url": relay.url} if way == "direct" else {"url": dead_url, "fallback_urls": [relay.url]})
    assert notice(1) in scene.run("hook", "codex", event=STOP).stdout
    assert scene.wake_outcome(message_id) == "ran"


@pytest.mark.slow
def test_a_direct_address_that_never_answers_leaves_time_for_the_fallback(scene):
    scene.send()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        scene.change_profile(url=f"http://127.0.0.1:{mute.getsockname()[1]}", fallback_urls=[scene.url])
        assert notice(1) in scene.run("hook", "codex").stdout


def test_a_hook_waits_for_all_addresses_at_once(scene, monkeypatch):
    urls = [f"http://127.0.0.1:{port}" for port in (1, 2, 3)]
    all_waiting, connect = threading.Barrier(len(urls) + 1), socket.create_connection

    def on_a_slow_line(address, timeout, source_address=None):
        if timeout >= 1:
            all_waiting.wait(60)
            if scene.url.endswith(f":{address[1]}"):
                return connect(address, timeout, source_address)
        raise TimeoutError

    profile, heard = read_profile("bob")._replace(url=urls[0], fallback_urls=[*urls[1:], scene.url]), []
    monkeypatch.setattr(socket, "create_connection", on_a_slow_line)
    hook_patience.with_client(profile, lambda client: heard.append((client.describe().handle, client.url)))
    assert heard == [("bob", scene.url)]


@pytest.mark.slow
def test_the_listener_the_bridge_and_a_waiting_hook_follow_a_new_address_in_the_profile(scene, relay):
    scene.add("carol")
    for name in ("bob", "carol"):
        scene.change_profile(name, url=relay.url)
    listener, host = scene.listen("--wake-command", scene.note_wake), Host(scene)
    waiting = hook(scene, "claude-code", "--wait", event=STOP, profile="carol", **OPEN_SESSION)
    with Store(read_profile("carol").state_dir()) as store:
        wait_until(lambda: "Listening" in listener.said() and hook_will_wake(store))
    host.call("describe")
    relay.stop()
    for name in ("bob", "carol"):
        scene.change_profile(name, url=scene.url)
    scene.alice.send(["bob", "carol"], subject="Plan", body="Ready?")
    assert host.call("describe")["handle"] == "bob"
    assert result(waiting) == (2, "", notice(1))
    wait_until(scene.wakes)


def test_doctor_fails_a_line_that_is_too_slow_for_a_hook(scene, relay, shell, monkeypatch):
    scene.change_profile(url=relay.url)
    relay.added_seconds = 0.05
    monkeypatch.setattr(hook_patience, "ANSWER_SECONDS", 0.15)
    checks = shell.data("doctor", "--profile", "bob", status=1)["checks"]
    [failed] = [check for check in checks if check["verdict"] == "failed"]
    assert failed["check"] == "hook" and "waypost listen" in failed["fix"]


def test_a_send_that_is_cancelled_during_an_outage_is_neither_stored_nor_answered(scene, relay):
    scene.change_profile(url=relay.url)
    relay.stop()
    host = Host(scene)
    host.ask("send", "dropped", recipient_ids=["alice"], subject="Dropped", body="1")
    host.ask("send", "kept", recipient_ids=["alice"], subject="Kept", body="2")
    host.write(json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "dropped"}}))
    # The bridge answers this itself, so it has read the lines before.
    host.write("{")
    assert host.answer()["id"] is None
    relay.start()
    assert host.answer()["id"] == "kept"
    assert host.bridge.communicate()[0] == ""
    assert [item.subject for item in scene.alice.list_mail().items] == ["Kept"]
