import json
import os
import socket
import subprocess
from contextlib import suppress

import pytest

from tests.cli.agent_side.scene import OPEN_SESSION, STOP, hook, notice, result
from tests.support.process import WAYPOST, wait_until, waypost_with
from waypost.client.hosts.hooks.events import Event
from waypost.client.listener.conversation import hook_will_wake, last_conversation, leave_waking_to_hook
from waypost.client.listener.store import Store
from waypost.client.profiles import read_profile


def bobs_store():
    return Store(read_profile("bob").state_dir())


def is_waiting():
    with bobs_store() as store:
        return hook_will_wake(store)


def test_it_counts_as_the_api_does_signs_nothing_and_is_silent_once_all_is_done(scene):
    assert result(hook(scene, "claude-code")) == (0, "", "")
    message_id = scene.send(kind="question")
    assert result(hook(scene, "claude-code")) == (0, notice(1, 1), "")
    assert scene.delivery(message_id).state == "DELIVERY_PENDING"
    scene.bob.open_message(message_id)
    assert result(hook(scene, "claude-code")) == (0, notice(0, 1), "")
    scene.bob.send(in_reply_to=message_id, body="Yes")
    assert result(hook(scene, "claude-code")) == (0, "", "")


def context(event):
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": notice(1)}}


@pytest.mark.parametrize(
    ("host", "event", "answer", "wake"),
    [
        ("claude-code", "SessionStart", context("SessionStart"), None),
        ("codex", "UserPromptSubmit", context("UserPromptSubmit"), None),
        ("codex", "Stop", {"decision": "block", "reason": notice(1)}, "ran"),
        ("gemini", "AfterAgent", {"decision": "block", "reason": notice(1)}, "ran"),
        ("cursor", "sessionStart", {"additional_context": notice(1)}, None),
        ("cursor", "stop", {"followup_message": notice(1)}, "ran"),
    ],
)
def test_each_host_gets_the_notice_in_its_own_form(scene, host, event, answer, wake):
    message_id = scene.send()
    status, output, _ = result(hook(scene, host, event={"hook_event_name": event}))
    assert (status, json.loads(output), scene.wake_outcome(message_id)) == (0, answer, wake)


def test_cursor_gets_no_follow_up_that_its_user_stopped_or_that_it_would_drop(scene):
    message_id = scene.send()
    stop = {"hook_event_name": "stop", "status": "completed", "loop_count": 4}
    for unfit in ({"status": "aborted"}, {"status": "error"}, {"loop_count": 5}):
        assert result(hook(scene, "cursor", event=stop | unfit)) == (0, "", "")
    assert scene.recorded_wakes() == []
    assert json.loads(result(hook(scene, "cursor", event=stop))[1]) == {"followup_message": notice(1)}
    assert scene.wake_outcome(message_id) == "ran"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("marks", [0, 1, 2])
def test_byte_order_marks_do_not_lose_the_event(marks, encoding):
    text = "\ufeff" * marks + '{"hook_event_name": "stop", "cwd": "/项目"}\r\n'
    event = Event.parse("cursor", text.encode(encoding))
    assert (event.name, event.conversation.folder) == ("stop", "/项目")


@pytest.mark.slow
def test_the_event_of_a_busy_host_may_come_late_and_in_parts(scene):
    scene.send()
    process = scene.start(WAYPOST, "hook", "codex", "--profile", "bob", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    event = json.dumps(STOP)
    for part in (event[:9], event[9:]):
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
        print(part, end="", file=process.stdin, flush=True)
    assert json.loads(process.communicate()[0]) == {"decision": "block", "reason": notice(1)}


def test_mail_that_the_agent_ignores_gives_it_only_one_more_turn(scene):
    scene.send()
    assert notice(1) in result(hook(scene, "codex", event=STOP))[1]
    assert result(hook(scene, "codex", event=STOP)) == (0, "", "")
    scene.send()
    assert notice(2) in result(hook(scene, "codex", event=STOP))[1]


def test_hook_and_listener_share_their_wakes_and_one_budget(scene):
    first_id = scene.send()
    listener = scene.listen("--wake-command", scene.note_wake, "--wakes-per-hour", "1")
    wait_until(lambda: scene.wake_outcome(first_id) == "ran")
    listener.kill()
    listener.wait()
    assert result(hook(scene, "codex", event=STOP)) == (0, "", "")
    assert not scene.owner.inspect("inbox").items
    scene.send()
    assert result(hook(scene, "codex", event=STOP)) == (0, "", "")
    assert len(scene.owner.inspect("inbox").items) == 1


@pytest.mark.parametrize("event", [None, STOP], ids=["asked", "Stop"])
def test_it_is_silent_when_the_server_is_down(scene, dead_url, event):
    scene.send()
    scene.change_profile(url=dead_url)
    ended = scene.run("hook", "claude-code", event=event)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")


@pytest.mark.slow
def test_neither_a_server_that_never_ends_its_answer_nor_an_input_left_open_holds_it(scene):
    with socket.create_server(("127.0.0.1", 0)) as trickling:
        scene.change_profile(url=f"http://127.0.0.1:{trickling.getsockname()[1]}")
        process = scene.start(
            WAYPOST, "hook", "codex", "--profile", "bob", stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        trickling.settimeout(0.05)
        callers = []

        def has_ended():
            with suppress(OSError):
                callers.append(trickling.accept()[0])
                callers[-1].send(b"HTTP/1.1 200 OK\r\ncontent-length: 99999\r\n\r\n")
            with suppress(OSError, IndexError):
                callers[-1].send(b" ")
            return process.poll() is not None

        wait_until(has_ended)
    assert (process.returncode, process.stdout.read()) == (0, "")


def test_a_send_only_agent_gets_silence_and_a_dead_token_a_warning_that_blocks_nothing(scene):
    scene.add("reporter", "report")
    assert result(hook(scene, "codex", event=STOP, profile="reporter")) == (0, "", "")
    scene.owner.revoke_token(read_profile("bob").token_id)
    status, output, warning = result(hook(scene, "codex", event=STOP))
    assert (status, output, "UNAUTHENTICATED" in warning) == (1, "", True)


def test_it_notes_the_conversation_and_the_projects_folder_for_the_listener(scene):
    result(hook(scene, "claude-code", event=STOP | {"cwd": "/project/src"}, CLAUDE_PROJECT_DIR="/project"))
    result(hook(scene, "claude-code", event=STOP | {"session_id": "--dangerous-option"}))
    with bobs_store() as store:
        assert last_conversation(store, "claude-code") == ("session-1", "/project")


def test_in_an_open_session_it_waits_and_wakes_while_the_listener_stands_back(scene):
    scene.bob.open_message(scene.send())
    waiting = hook(scene, "claude-code", "--wait", event=STOP, **OPEN_SESSION)
    wait_until(is_waiting)
    scene.listen("--wake-command", scene.note_wake)
    scene.rotate_token()
    message_id = scene.send()
    assert result(waiting) == (2, "", notice(1))
    wait_until(lambda: scene.delivery(message_id).state == "DELIVERED_CONFIRMED")
    assert (scene.delivery(message_id).last_wake.adapter, scene.wakes()) == ("claude-code hook", [])


def test_a_session_that_is_killed_in_a_woken_turn_leaves_the_next_wake_to_the_listener(scene):
    host = scene.start("sleep", "600")
    scene.send()
    woken = hook(scene, "claude-code", "--wait", event=STOP, CLAUDE_PID=str(host.pid), **OPEN_SESSION)
    assert (result(woken), is_waiting()) == ((2, "", notice(1)), True)
    host.kill()
    host.wait()
    scene.listen("--wake-command", scene.note_wake)
    scene.send()
    assert wait_until(scene.wakes) == [notice(2)]


@pytest.mark.parametrize("status", ["busy", "waiting"])
def test_a_woken_turn_is_left_alone_however_long_it_lasts(scene, home, status):
    def list_as(status):
        (home / "next").write_text(json.dumps([{"pid": 1, "status": "busy"}, {"pid": os.getpid(), "status": status}]))
        (home / "next").replace(home / "sessions")

    (home / "claude").write_text(f'#!/bin/sh\necho "$*" >> {home}/asked\ncat {home}/sessions\n')
    (home / "claude").chmod(0o755)
    (home / "asked").touch()
    list_as(status)
    with bobs_store() as store:
        leave_waking_to_hook(store, 0, os.getpid())
    program = waypost_with("waypost.client.listener.service", QUIET_SECONDS=0, LONG_TURN_SECONDS=0.1)
    scene.listen("--wake-command", scene.note_wake, program=program, PATH=f"{home}:{os.environ['PATH']}")
    scene.send()
    wait_until(lambda: (home / "asked").read_text().count("agents --json") > 2)
    assert scene.wakes() == []
    # As after a turn that was interrupted, which no hook hears of.
    list_as("idle")
    assert wait_until(scene.wakes) == [notice(1)]


@pytest.mark.parametrize("variables", [{}, {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}], ids=["another host", "claude -p"])
def test_it_never_waits_where_the_host_waits_for_it(scene, variables):
    assert result(hook(scene, "claude-code", "--wait", event=STOP, **variables)) == (0, "", "")


@pytest.mark.parametrize("ending", ["closed", "crashed"])
def test_a_session_that_has_ended_leaves_the_wake_to_the_listener(scene, ending):
    waiting = hook(scene, "claude-code", "--wait", event=STOP, **OPEN_SESSION)
    wait_until(is_waiting)
    waiting.terminate() if ending == "closed" else waiting.stderr.close()
    scene.send()
    waiting.wait()
    scene.listen("--wake-command", scene.note_wake)
    assert wait_until(scene.wakes) == [notice(1)]


def test_a_global_hook_is_silent_in_a_project_with_an_agent_of_its_own(scene):
    scene.send()
    assert result(hook(scene, "codex", "--global")) == (0, notice(1), "")
    scene.run("connect", "codex", "--install", profile="alice")
    assert result(hook(scene, "codex", "--global")) == (0, "", "")


def test_it_loads_no_heavy_library(scene):
    ended = scene.run("hook", "codex", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "waypost.client.light.pool" in loaded
    assert not loaded & {"reflex", "sqlalchemy", "mcp", "rich", "tomlkit", "filelock", "httpx", "pydantic", "inspect"}


@pytest.mark.parametrize(("name", "options"), [("PreToolUse", []), ("PostToolUse", ["--ask-owner"])])
def test_a_tools_event_that_needs_no_server_loads_no_client(scene, name, options):
    event = {"hook_event_name": name, "session_id": "session-1", "tool_name": "mcp__waypost__waypost_open"}
    command = [WAYPOST, "hook", "claude-code", "--profile", "bob", *options]
    variables = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    ended = subprocess.run(command, input=json.dumps(event), env=variables, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "waypost.client.hosts.hooks.events" in loaded and not loaded & {"http.client", "pydantic"}
