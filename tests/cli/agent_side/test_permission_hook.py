"""`waypost hook --ask-owner`, given the events that Claude Code and Codex were seen to send."""

import asyncio
import json
import re
import signal
import subprocess
from contextlib import closing

import pytest

from tests.cli.agent_side.scene import Scene, hook, result
from tests.support.process import WAYPOST, wait_until, waypost_with
from waypost.client import AsyncClient
from waypost.client.hosts.permissions.asking import Asking, Patience
from waypost.client.hosts.permissions.prompt import prompt_for
from waypost.client.profiles import read_profile

CALL = {"session_id": "session-1", "cwd": "/work/shop", "tool_name": "Bash", "tool_input": {"command": "make deploy"}}


def run_hook(scene, name, host="claude-code", **fields):
    return hook(scene, host, "--ask-owner", event=CALL | {"hook_event_name": name} | fields)


def open_ids(scene):
    return [each.latest.message_id for each in scene.owner.list_conversations("permissions").items]


def prompt(scene, host="claude-code", **fields):
    """The waiting hook, and its request."""
    before = open_ids(scene)
    waiting = run_hook(scene, "PermissionRequest", host, **fields)
    [message_id] = wait_until(lambda: set(open_ids(scene)) - set(before))
    return waiting, message_id


def answer(scene, message_id, text, **fields):
    with closing(scene.owner.as_actor()) as owner:
        owner.send(in_reply_to=message_id, body=text, **fields)


def decision(waiting):
    status, printed, _ = result(waiting)
    assert status == 0
    return json.loads(printed)["hookSpecificOutput"]["decision"] if printed else None


def test_each_hook_gets_the_answer_to_its_own_request(scene):
    (first, first_id), (second, second_id) = prompt(scene), prompt(scene, "codex")
    answer(scene, first_id, "Yes, I suppose")
    answer(scene, second_id, "Allow")
    assert decision(second) == {"behavior": "allow"}
    answer(scene, first_id, "Deny", note="今天不行")
    assert decision(first) == {"behavior": "deny", "message": "The owner denied this: 今天不行"}


def test_a_call_that_ran_withdraws_only_its_own_request(scene):
    (settled, _), (_, other_id) = prompt(scene), prompt(scene, tool_input={"command": "make"})
    assert result(run_hook(scene, "PostToolUse")) == (0, "", "")
    assert (decision(settled), open_ids(scene)) == (None, [other_id])


@pytest.mark.slow
def test_a_turns_end_spares_subagents_and_a_conversations_end_spares_other_conversations(scene):
    (main, _), (subagent, subagent_id) = prompt(scene), prompt(scene, agent_id="a1")
    _, other_id = prompt(scene, session_id="session-2")
    result(run_hook(scene, "Stop"))
    assert (decision(main), open_ids(scene)) == (None, [other_id, subagent_id])
    result(run_hook(scene, "SessionEnd"))
    assert (decision(subagent), open_ids(scene)) == (None, [other_id])


@pytest.mark.slow
def test_it_is_withdrawn_however_the_host_stops_waiting(scene, tmp_path):
    waiting, _ = prompt(scene)
    waiting.send_signal(signal.SIGTERM)
    assert (decision(waiting), open_ids(scene)) == (None, [])

    waiting, _ = prompt(scene)
    waiting.stdout.close()
    wait_until(lambda: waiting.poll() is not None and not open_ids(scene))

    started = json.dumps({"type": "call-started", "name": "Bash", "input": CALL["tool_input"]}) + "\n"
    (transcript := tmp_path / "transcript.jsonl").write_text(started)
    waiting, _ = prompt(scene, transcript_path=str(transcript))
    transcript.write_text(started + "not JSON\n[]\n" + started)
    assert (decision(waiting), open_ids(scene)) == (None, [])


def test_a_request_is_withdrawn_that_was_stored_but_not_yet_confirmed_when_its_host_gave_up(scene, monkeypatch):
    ask, asking = AsyncClient.ask_permission, Asking(read_profile("bob"), prompt_for("Bash", "/work/shop", {}))

    async def give_up_before_the_answer(client, **fields):
        stored = await ask(client, **fields)
        deciding.cancel()
        await asyncio.sleep(0)
        return stored

    async def story():
        nonlocal deciding
        await asyncio.wait([deciding := asyncio.create_task(asking.decision(Patience()))], timeout=60)

    deciding = None
    monkeypatch.setattr(AsyncClient, "ask_permission", give_up_before_the_answer)
    asyncio.run(story())
    assert [each.status for each in scene.bob.list_obligations(include_closed=True).items] == ["cancelled"]


@pytest.mark.slow
def test_a_cancelled_request_decides_nothing_and_a_declined_one_denies(scene):
    (cancelled, cancelled_id), (declined, declined_id) = prompt(scene, "codex"), prompt(scene)
    with closing(scene.owner.as_actor()) as owner:
        owner.revise(cancelled_id, action="cancel", note="I am at the terminal.")
        owner.complete(declined_id, outcome="declined", note="Never.")
    assert (decision(cancelled), open_ids(scene)) == (None, [])
    assert decision(declined) == {"behavior": "deny", "message": "The owner denied this: Never."}


@pytest.mark.slow
def test_no_fault_decides_anything(scene, dead_url):
    assert decision(run_hook(scene, "PermissionRequest", tool_name="AskUserQuestion")) is None
    assert decision(run_hook(scene, "PermissionRequest", tool_name=None)) is None
    scene.change_profile(url=dead_url)
    status, printed, warned = result(run_hook(scene, "PermissionRequest"))
    assert (status, printed, "leaves this prompt to its host" in warned, "Traceback" in warned) == (0, "", True, False)


@pytest.fixture
def hasty(start_server, tmp_path):
    """A server at which a request lapses sooner, and its scene."""
    program = waypost_with("waypost.contract.limits", PERMISSION_LEASE_SECONDS=9)
    with closing(Scene(server := start_server(program=program, fresh=True), tmp_path)) as scene:
        yield server, scene


@pytest.mark.slow
def test_it_waits_through_a_restart_a_new_token_and_a_sleep_of_its_machine(hasty):
    own_server, scene = hasty
    (_, kept_id), (waiting, lapsing_id) = prompt(scene, session_id="session-2"), prompt(scene)
    own_server.restart()
    scene.rotate_token()
    assert open_ids(scene) == [lapsing_id, kept_id]
    waiting.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: open_ids(scene) == [kept_id])
    finally:
        waiting.send_signal(signal.SIGCONT)
    [asked_again] = wait_until(lambda: set(open_ids(scene)) - {kept_id})
    answer(scene, asked_again, "Allow")
    assert decision(waiting) == {"behavior": "allow"}


def test_the_owner_hears_of_a_prompt_that_the_privacy_rules_block(scene):
    rules = [{"kind": "credential"}]
    scene.owner.set_policy(scene.owner.get_policy().revision, enabled=True, mode="block", all_agents=True, rules=rules)
    assert decision(run_hook(scene, "PermissionRequest", tool_input={"command": f"login ghp_{'a' * 36}"})) is None
    [told] = scene.owner.list_conversations("needs_you").items
    assert (told.latest.subject, open_ids(scene)) == ("A permission prompt could not be shown here", [])


def test_connect_says_that_a_project_cannot_turn_off_what_the_users_settings_turn_on(scene):
    def connect(*options):
        ended = scene.run("connect", "claude-code", "--install", *options)
        return ended.stdout + ended.stderr

    assert "still holds" not in connect("--no-ask-owner")
    assert connect("--global", "--approve", "--ask-owner").count("holds in every folder") == 2
    assert "still holds here" in connect("--no-ask-owner")


def test_connect_keeps_asking_until_it_is_told_to_stop(scene):
    def settings(host, name, *options):
        assert scene.run("connect", host, "--install", *options).returncode == 0
        return (scene.folder / name).read_text()

    for host, name in (("codex", ".codex/hooks.json"), ("opencode", "opencode.json")):
        plain, asking = settings(host, name), settings(host, name, "--ask-owner")
        assert ("--ask-owner" in plain, "--ask-owner" in asking, settings(host, name)) == (False, True, asking)
        assert json.loads(settings(host, name, "--no-ask-owner")) == json.loads(plain)
    assert "not for Gemini CLI" in scene.run("connect", "gemini", "--install", "--ask-owner").stderr


@pytest.mark.slow
def test_the_owners_commands_list_it_first_warn_of_its_flaws_and_settle_it(scene, server):
    def waypost(*words):
        variables = {"WAYPOST_URL": scene.url, "WAYPOST_ADMIN_SECRET": server.secret}
        command = [WAYPOST, *words, "--space", scene.owner.space_id]
        return scene.start(*command, variables=variables, stdout=subprocess.PIPE).communicate()[0]

    (allowed, allowed_id), (cancelled, cancelled_id) = prompt(scene, tool_input={"command": "ls\x1b[2K"}), prompt(scene)
    scene.alice.send(kind="question", subject="Later", body="?")
    assert re.findall(r"permission|question", waypost("inbox")) == ["permission", "permission", "question"]
    assert re.search(r"ls⟨U\+001B⟩\[2K.*hidden or control", waypost("inbox", "show", allowed_id), re.DOTALL)
    waypost("inbox", "answer", allowed_id, "allow")
    waypost("tasks", "cancel", cancelled_id)
    assert (decision(allowed), decision(cancelled)) == ({"behavior": "allow"}, None)
