"""Which conversation a wake resumes, and in which folder. tests/hosts tries the real hosts."""

import json
import os
import plistlib
import shutil
import sys

import pytest

from tests.cli.agent_side.scene import notice
from tests.cli.agent_side.test_connect import write
from tests.cli.folders.machine import ONE_OFF, git
from tests.support.process import WAYPOST, wait_until
from waypost.client.hosts.hooks.subagents import signs_for_parent
from waypost.client.listener.conversation import Conversation, note_conversation
from waypost.client.listener.every_agent import agents_here
from waypost.client.listener.resuming import resumption
from waypost.client.listener.store import Store
from waypost.client.listener.waking import WakeFailed
from waypost.client.profiles import read_profile

OPENS = {"name": "PreToolUse", "tool_name": "mcp__waypost__waypost_open"}


def resumed(host="claude-code"):
    return resumption(read_profile("bob"), host)


def stand_in(home, monkeypatch, *names):
    """Programs that note their folder and arguments, for `calls`."""
    for name in names:
        write(home / "bin" / name, '#!/bin/sh\necho "${PWD##*/}: ${0##*/} $*" >> "$HOME/calls"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
    (home / "calls").touch()


def calls(home):
    return (home / "calls").read_text().splitlines()


@pytest.mark.slow
def test_nothing_that_only_passes_by_takes_the_working_conversations_place_or_its_mail(machine, checkouts):
    main, _ = checkouts
    machine.connect(main, "bob")
    machine.hook(main, session_id="working")
    message_id = machine.scene.send()
    assert notice(1) in machine.hook(main, name="SessionStart", session_id="only-opened")
    for passing in ({"variables": ONE_OFF}, {"cursor_version": "2.4"}, {"timestamp": "2027-01-01"}, {"agent_id": "a"}):
        for name in ("UserPromptSubmit", "Stop"):
            assert machine.hook(main, name=name, session_id="passing", **passing) == ""
    assert (resumed().conversation_id, machine.scene.wake_outcome(message_id)) == ("working", None)
    # A wake is unattended too, but it is the working conversation.
    assert notice(1) in machine.hook(main, session_id="working", variables=ONE_OFF)
    assert machine.hook(main, session_id="passing", variables=ONE_OFF) == ""
    machine.hook(main, session_id="next")
    assert resumed().conversation_id == "next"


@pytest.mark.slow
def test_an_agent_that_nobody_attends_works_in_the_run_that_last_took_mail(machine, checkouts, tmp_path):
    main, _ = checkouts
    machine.connect(main, "bob", "codex")
    transcript = str(write(tmp_path / "rollout.jsonl", '{"type": "session_meta", "payload": {"source": "exec"}}\n'))
    seen = []
    for session, event in [("first", {}), ("commit-message", {}), ("worker", OPENS)]:
        machine.hook(main, "codex", session_id=session, transcript_path=transcript, **event)
        seen.append(resumed("codex").conversation_id)
    assert seen == ["first", "first", "worker"]


def test_a_subagent_may_not_open_its_parents_mail(machine, checkouts):
    main, _ = checkouts
    machine.connect(main, "bob")
    assert machine.hook(main, **OPENS) == ""
    assert json.loads(machine.hook(main, **OPENS, agent_id="a1"))["hookSpecificOutput"]["permissionDecision"] == "deny"
    reply = OPENS | {"tool_name": "mcp__waypost__waypost_send", "tool_input": {"in_reply_to": "msg_1"}}
    assert (machine.hook(main, **reply), "deny" in machine.hook(main, **reply, agent_id="a1")) == ("", True)


def test_a_subagent_is_refused_only_what_signs_for_its_parent():
    def refused(tool, **arguments):
        return signs_for_parent(tool, arguments, "bob")

    assert refused("mcp__waypost__waypost_complete") and not refused("mcp__waypost__waypost_send", subject="News")
    signing = ("waypost read msg_1", "cd x && A=1 .venv/bin/waypost --profile bob claim", "X=$(uv run waypost reply 1)")
    harmless = (
        "waypost mail",
        "grep 'waypost read' docs",
        "waypost read msg_1 --profile reviewer",
        "waypost reserve a",
    )
    assert [command for command in signing + harmless if refused("Bash", command=command)] == list(signing)


def test_a_wake_follows_a_moved_worktree_keeps_out_of_anothers_and_fails_for_a_removed_one(
    machine, checkouts, tmp_path
):
    main, worktree = checkouts
    machine.connect(main, "alice")
    machine.connect(worktree, "bob")

    def after_working_in(folder):
        with Store(read_profile("bob").state_dir()) as store:
            note_conversation(store, "claude-code", Conversation("c1", str(folder)))
        return resumed()

    assert after_working_in(main) == (None, str(worktree), {})
    git(main, "worktree", "move", worktree, moved := tmp_path / "moved")
    assert after_working_in(worktree) == ("c1", str(moved), {})
    shutil.rmtree(moved)
    with pytest.raises(WakeFailed, match="folder is gone") as failure:
        resumed()
    assert str(tmp_path) not in str(failure.value)
    assert [agent.name for agent in agents_here(unused_too=True)] == ["alice"]


def test_the_listeners_own_variables_do_not_choose_the_woken_agent(machine, checkouts, monkeypatch):
    machine.connect(checkouts[0], "bob")
    monkeypatch.setenv("WAYPOST_PROFILE", "alice")
    assert resumed().variables == {"WAYPOST_PROFILE": "bob"}


@pytest.mark.slow
def test_one_listener_wakes_each_agent_in_its_folder_new_ones_too_and_leaves_remote_ones_alone(
    machine, checkouts, home, monkeypatch
):
    scene, (main, worktree) = machine.scene, checkouts
    stand_in(home, monkeypatch, "claude", "codex")
    scene.add("remote")
    scene.change_profile("remote", is_shown=True)
    scene.add("revoked")
    machine.connect(main / "src", "revoked", "codex")
    scene.owner.revoke_token(read_profile("revoked").token_id)
    machine.connect(main, "alice")
    with (log := home / "log").open("w") as output:
        listener = scene.start(WAYPOST, "listen", "--all", stdout=output, stderr=output)
    remote_id = scene.alice.send(["remote"], subject="Far", body="Away").message_id
    scene.bob.send(["alice"], subject="Hello", body="Alice")
    assert wait_until(lambda: calls(home)) == [f"shop: claude -p {notice(1)}"]
    assert "already running" in machine.waypost(home, "listen", "--all", status=1)

    machine.connect(worktree, "bob", "codex")
    message_id = scene.send()
    wait_until(lambda: scene.wake_outcome(message_id) == "ran")
    assert [call.split(" -")[0] for call in calls(home)] == ["shop: claude", "fix: codex exec"]
    assert scene.delivery(remote_id).state == "DELIVERY_PENDING"
    wait_until(lambda: "revoked: " in log.read_text())
    listener.terminate()
    assert listener.wait() == 0
    assert "None is running" in machine.waypost(worktree, "doctor")


def test_install_starts_a_service_of_systemd_or_launchd_and_says_when_it_could_not(machine, home, monkeypatch):
    stand_in(home, monkeypatch, "systemctl", "launchctl")
    command = "listen", "--install", "--wake-command", 'echo "$A" 100%'
    machine.waypost(home, *command)
    unit = (home / ".config/systemd/user/waypost-listen.service").read_text()
    assert f'ExecStart="{WAYPOST}" "listen" "--all" ' in unit and r'"--wake-command=echo \"$$A\" 100%%"' in unit
    assert calls(home)[-1] == "home: systemctl --user enable --now waypost-listen.service"

    write(home / "bin/systemctl", "#!/bin/sh\necho No bus >&2\nexit 1\n")
    assert "no listener is running" in machine.waypost(home, *command, status=1)

    monkeypatch.setattr(sys, "platform", "darwin")
    machine.waypost(home, *command)
    job = plistlib.loads((file := home / "Library/LaunchAgents/waypost.listen.plist").read_bytes())
    assert job["ProgramArguments"][-1] == '--wake-command=echo "$A" 100%'
    assert calls(home)[-1] == f"home: launchctl bootstrap gui/{os.getuid()} {file}"
