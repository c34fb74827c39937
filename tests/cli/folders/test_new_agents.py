"""The agents that `connect` makes: an assistant for a folder, and teammates for a repository's worktrees."""

import json
import subprocess

import pytest

from tests.cli.folders.machine import DESCRIBE, agent_in, bridge_words, git, hook_line, texts
from waypost.client.folders.connections import Connections
from waypost.client.listener.adapters import Adapters, WakeChoice
from waypost.client.profiles import profile_names, profile_path, read_profile


def handles(machine):
    return sorted(agent.handle for agent in machine.scene.owner.list_actors(kind="agent").items)


def groups(name):
    with read_profile(name).client() as client:
        return [group.handle for group in client.describe().groups]


@pytest.fixture
def team(machine, owners_machine, checkouts, monkeypatch):
    for host in ("claude-code", "codex"):
        machine.waypost(checkouts[0] / "src", "connect", host, "--install", "--team", *owners_machine)
    # A host passes on none of the terminal's variables.
    monkeypatch.delenv("WAYPOST_DATA")


def test_the_only_profile_is_taken_once_and_the_next_folder_gets_an_assistant(machine, owners_machine, tmp_path):
    profile_path("alice").unlink()
    folders = [tmp_path / name for name in ("first", "文档", "more/文档", "more/owner")]
    for folder in folders:
        folder.mkdir(parents=True)
        for host in ("codex", "codex", "gemini"):
            machine.waypost(folder, "connect", host, "--install", *owners_machine)
    names = [agent_in(folder, "gemini") for folder in folders]
    assert names[:3] == ["bob", "文档", "文档-2"] and handles(machine) == sorted(["alice", *names])
    with read_profile("文档").client() as client:
        me = client.describe()
    assert "message.read" in me.scopes and not me.groups


def test_no_agent_is_made_by_printing_for_a_file_that_is_refused_or_without_the_secret(
    machine, owners_machine, tmp_path, monkeypatch
):
    machine.waypost(tmp_path, "connect", "codex", status=1)
    (tmp_path / ".mcp.json").write_text("{")
    machine.waypost(tmp_path, "connect", "claude-code", "--install", *owners_machine, status=1)
    assert "needs a Git repository" in machine.waypost(tmp_path, "connect", "codex", "--install", "--team", status=1)
    monkeypatch.setenv("WAYPOST_DATA", str(tmp_path / "nothing"))
    assert "--profile with one of: alice, bob" in machine.waypost(tmp_path, "connect", "codex", "--install", status=1)
    assert handles(machine) == ["alice", "bob"]


def test_each_worktree_old_or_new_becomes_one_teammate_and_the_project_gets_no_file(machine, team, checkouts, tmp_path):
    main, worktree = checkouts
    git(main, "worktree", "add", new := tmp_path / "new")
    assert "no agent yet" in machine.waypost(new, "whoami", status=1)
    found = [agent_in(folder, host) for folder in (main / "src", worktree, new) for host in ("claude-code", "codex")]
    assert found == ["shop", "shop", "fix", "fix", "new", "new"]
    assert (handles(machine), groups("new")) == (["alice", "bob", "fix", "new", "shop"], ["team"])
    assert (agent_in(new, "gemini"), texts(main), texts(new)) == (None, {}, {})


def test_a_listener_starts_no_host_in_a_teams_checkout_until_one_has_run_there(machine, team, checkouts):
    def woken_by(name):
        adapter = Adapters(read_profile(name), WakeChoice("auto"), print).chosen()
        return adapter and adapter.name

    assert (woken_by("shop"), woken_by(agent_in(checkouts[1], "codex"))) == (None, "codex")
    machine.hook(checkouts[0], name="SessionStart")
    assert woken_by("shop") == "claude"


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_connecting_a_teams_worktree_tells_of_its_agent_and_asks_for_no_second_approval(
    machine, owners_machine, checkouts, host
):
    command = "connect", host, "--install", *owners_machine
    said = machine.waypost(checkouts[0], *command, "--team", "--approve")
    assert "waypost listen --all" in said and "--profile" not in said
    said = machine.waypost(checkouts[1], *command)
    assert "fix is a teammate" in said and "Add --approve" not in said


def test_a_worktree_keeps_its_agent_and_is_told_how_an_assistant_joins(machine, owners_machine, checkouts):
    command = "connect", "codex", "--install", *owners_machine
    machine.waypost(checkouts[0], *command)
    assert "waypost group join team shop" in machine.waypost(checkouts[0], *command, "--team")
    assert handles(machine) == ["alice", "bob", "shop"]


def test_neither_a_clone_nor_a_folder_that_only_claims_to_be_a_worktree_joins(machine, team, checkouts, tmp_path):
    main, worktree = checkouts
    git(main, "clone", main, clone := main / "src/clone")
    pretenders = [tmp_path / "as-main", tmp_path / "as-worktree"]
    for folder, link in zip(pretenders, (f"gitdir: {main / '.git'}", (worktree / ".git").read_text()), strict=True):
        folder.mkdir()
        (folder / ".git").write_text(link)
    assert [agent_in(folder) for folder in (clone, *pretenders)] == [None] * 3


@pytest.mark.slow
def test_hooks_and_bridges_that_start_together_make_one_agent_for_each_worktree(machine, team, checkouts, home):
    folders = [checkouts[1], home.parent / "other/fix"]
    git(checkouts[0], "worktree", "add", "--detach", folders[1])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    line = hook_line(home / ".codex/hooks.json", "UserPromptSubmit")
    hooks = [machine.scene.start("sh", "-c", line, folder=one, stdin=subprocess.DEVNULL) for one in folders * 2]
    bridges = [machine.scene.start(*bridge_words(home / ".claude.json"), folder=one, **pipes) for one in folders * 2]
    for bridge in bridges:
        print(json.dumps(DESCRIBE), file=bridge.stdin, flush=True)
    seen = [json.loads(bridge.stdout.readline())["result"]["structuredContent"]["data"]["handle"] for bridge in bridges]
    assert [hook.wait() for hook in hooks] == [0] * 4
    assert seen[:2] == seen[2:] and handles(machine) == ["alice", "bob", "fix", "fix-2", "shop"]


def test_a_start_that_dies_after_the_server_made_the_agent_is_finished_by_the_next(machine, team, checkouts):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("waypost.client.profiles.Profile.save", lambda _: exit(1))
        agent_in(checkouts[1])
    assert (agent_in(checkouts[1]), machine.whoami(checkouts[1])) == ("fix", "fix")
    assert handles(machine) == profile_names() == ["alice", "bob", "fix", "shop"]


def test_a_worktree_can_leave_the_team_and_the_team_can_end(machine, team, checkouts, home, tmp_path):
    main, worktree = checkouts
    agent_in(worktree)
    machine.waypost(worktree, "disconnect")
    assert (agent_in(worktree), agent_in(worktree, "codex"), agent_in(main)) == (None, None, "shop")
    assert "was disconnected" in machine.waypost(worktree, "whoami", status=1)
    machine.waypost(main, "disconnect", "codex", "--team")
    assert (agent_in(main, "codex"), agent_in(main)) == (None, "shop")
    machine.waypost(main, "disconnect", "--team")
    git(main, "worktree", "add", tmp_path / "late")
    assert (agent_in(main), agent_in(tmp_path / "late"), texts(home)) == (None, None, {})
    assert not Connections.read().folders


def test_ending_a_team_leaves_no_hook_in_the_main_checkout(machine, owners_machine, checkouts):
    main, worktree = checkouts
    machine.connect(main, "alice", "claude-code", "--approve")
    said = machine.waypost(worktree, "connect", "claude-code", "--install", "--team", *owners_machine)
    assert "fix is a teammate" in said
    machine.waypost(main, "disconnect", "--team")
    assert texts(main) == {}


def test_ending_a_team_leaves_committed_entries_and_takes_out_the_others(machine, owners_machine, checkouts):
    main, worktree = checkouts
    (main / ".codex").mkdir()
    (main / ".codex/config.toml").write_text('model = "mine"\n')
    machine.connect(main, "alice", "claude-code")
    git(main, "add", ".mcp.json", ".codex/config.toml")
    git(main, "commit", "-m", "Share the settings")
    committed = {name: texts(main)[name] for name in (".mcp.json", ".codex/config.toml")}
    machine.connect(main, "alice", "codex")
    for host in ("claude-code", "codex"):
        machine.waypost(worktree, "connect", host, "--install", "--team", *owners_machine)
    said = machine.waypost(main, "disconnect", "--team")
    assert {name: text.strip() for name, text in texts(main).items()} == {
        name: text.strip() for name, text in committed.items()
    }
    assert f"Left {main / '.mcp.json'}" in said and agent_in(main) is None
    machine.waypost(main, "disconnect")
    assert list(texts(main)) == [".codex/config.toml"]
