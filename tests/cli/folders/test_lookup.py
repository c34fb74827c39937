"""Which agent a hook, a bridge or a command is, by where it runs."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.cli.agent_side.scene import notice
from tests.cli.folders.machine import DESCRIBE, agent_in, bridge_words, git, texts
from waypost.client.profiles import config_dir, profile_path

LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
NUMBERED = '{"folders": {}, "everywhere": {"codex": 7}, "teams": {}, "checkouts": {}}'


def test_each_worktree_is_its_own_agent_in_subfolders_too_and_options_and_variables_win(
    machine, checkouts, monkeypatch
):
    main, worktree = checkouts
    machine.connect(main, "alice")
    assert (machine.whoami(main / "src"), agent_in(worktree)) == ("alice", None)
    assert "Say which agent" in machine.waypost(worktree, "whoami", status=1)
    machine.connect(worktree, "bob")
    assert (machine.whoami(worktree), machine.whoami(worktree, "--profile", "alice")) == ("bob", "alice")
    monkeypatch.setenv("WAYPOST_PROFILE", "bob")
    assert (machine.whoami(main), agent_in(main)) == ("bob", "bob")


@pytest.mark.slow
def test_the_main_checkouts_entries_act_as_the_worktrees_agent_there(machine, checkouts):
    main, worktree = checkouts
    machine.connect(main, "alice")
    machine.connect(worktree, "bob")
    machine.connect(worktree, "bob", "codex")
    machine.scene.send()
    for host, file in [("claude-code", ".claude/settings.local.json"), ("codex", ".codex/hooks.json")]:
        assert notice(1) in machine.hook(worktree, host, file=main / file)
        assert machine.hook(main, host, file=main / file) == ""
    assert [machine.bridges_agent(folder, main / ".mcp.json") for folder in checkouts] == ["alice", "bob"]


def test_a_clone_with_committed_entries_gets_no_agent_not_even_the_only_one(machine, checkouts, tmp_path):
    main, _ = checkouts
    profile_path("alice").unlink()
    machine.connect(main, "bob")
    assert "bob" not in str(texts(main))
    git(main, "add", ".mcp.json", ".claude/settings.local.json", "--force")
    git(main, "commit", "-m", "Connect")
    git(main, "clone", main, clone := main / "src/clone")
    machine.scene.send()
    assert machine.hook(clone, file=clone / ".claude/settings.local.json") == ""
    assert machine.bridge(clone, bridge_words(clone / ".mcp.json"), LIST_TOOLS)["result"] == {"tools": []}


def test_connecting_keeps_nothing_by_which_a_cloned_entry_could_choose_the_agent(machine, checkouts):
    main, _ = checkouts
    variables = {"WAYPOST_PROFILE": "alice", "WAYPOST_URL": "x", "WAYPOST_TOKEN": "y", "LANG": "C"}
    entry = {"command": "waypost", "args": ["mcp", "--all-tools"], "cwd": "../alice", "env": variables}
    (main / ".mcp.json").write_text(json.dumps({"mcpServers": {"waypost": entry}}))
    machine.connect(main, "bob")
    entry = json.loads((main / ".mcp.json").read_text())["mcpServers"]["waypost"]
    assert (entry["env"].keys(), "cwd" in entry) == ({"LANG", "WAYPOST_CONFIG_DIR"}, False)
    assert entry["args"] == ["mcp", "claude-code", "--here", "--all-tools"]


def test_two_hosts_in_one_folder_may_be_two_agents(machine, checkouts):
    main, _ = checkouts
    machine.connect(main, "alice")
    machine.connect(main, "bob", "codex")
    assert (agent_in(main), agent_in(main, "codex"), agent_in(main, "gemini")) == ("alice", "bob", None)
    assert "alice for claude-code, bob for codex" in machine.waypost(main, "whoami", status=1)


def test_a_conversation_keeps_its_agent_in_another_folder_until_that_is_disconnected(machine, checkouts, monkeypatch):
    main, worktree = checkouts
    machine.connect(main, "alice")
    machine.connect(worktree, "bob")
    assert [agent_in(folder, conversation="c1") for folder in checkouts] == ["alice", "alice"]
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "c1")
    assert machine.whoami(worktree) == "alice"
    machine.waypost(main, "disconnect")
    assert (agent_in(main, conversation="c1"), machine.whoami(worktree)) == (None, "bob")


def test_codexs_bridge_takes_the_agent_of_a_conversation_that_was_resumed_in_another_folder(machine, checkouts):
    main, worktree = checkouts
    machine.connect(main, "alice", "codex")
    machine.connect(worktree, "bob", "codex")
    agent_in(worktree, "codex", "c1")
    call = DESCRIBE | {"params": DESCRIBE["params"] | {"_meta": {"sessionId": "c1"}}}
    answer = machine.bridge(main, bridge_words(main / ".codex/config.toml"), call)
    assert answer["result"]["structuredContent"]["data"]["handle"] == "bob"


def test_the_global_agent_serves_only_folders_without_one_and_one_hook_speaks(machine, checkouts, home):
    main, worktree = checkouts
    machine.connect(home, "bob", "claude-code", "--global")
    machine.scene.send()
    users_hooks = home / ".claude/settings.json"
    assert notice(1) in machine.hook(worktree, file=users_hooks)
    machine.connect(main, "alice")
    assert (agent_in(main), agent_in(worktree)) == ("alice", "bob")
    # Claude Code runs the main checkout's hook in the worktree too, and that one speaks.
    assert machine.hook(worktree, file=users_hooks) == ""


def test_a_moved_checkout_keeps_its_agent_and_a_copy_or_a_newcomer_in_its_place_gets_none(machine, checkouts, tmp_path):
    main, worktree = checkouts
    machine.connect(main / "src", "alice")
    machine.connect(worktree, "bob")
    git(main, "worktree", "move", worktree, moved := tmp_path / "搬 走")
    git(main, "worktree", "add", "--detach", worktree)
    assert (agent_in(worktree), agent_in(moved)) == (None, "bob")
    assert agent_in(shutil.copytree(main, tmp_path / "copy") / "src") is None
    assert agent_in(main.rename(tmp_path / "renamed") / "src") == "alice"


def test_a_link_to_a_connected_folder_is_that_folder(machine, checkouts, tmp_path):
    machine.connect(checkouts[0], "alice")
    (tmp_path / "link").symlink_to(checkouts[0] / "src")
    assert agent_in(tmp_path / "link") == "alice"


@pytest.mark.parametrize("content", ["", "[]", '{"folders": 1}', '{"folders": {"/a": 1}}', NUMBERED])
def test_a_damaged_map_is_named(machine, tmp_path, content):
    (config_dir() / "folders.json").write_text(content)
    assert "folders.json is not a usable map" in machine.waypost(tmp_path, "whoami", status=1)


def test_the_look_up_loads_neither_httpx_nor_pydantic():
    script = "import sys, waypost.client.folders.lookup, waypost.client.hosts.hook_files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"httpx", "pydantic", "filelock"} & set(loaded)
