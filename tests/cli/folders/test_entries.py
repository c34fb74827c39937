"""What `connect` writes, on other machines and later on, and how `disconnect` takes it out."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cli.agent_side.scene import notice
from tests.cli.agent_side.test_connect import COMMENTED, JSON, SERVERS, TOML, TRICKY_TEXT, write
from tests.cli.folders.machine import agent_in, git, hook_line, texts
from tests.support.process import WAYPOST
from waypost.client.hosts import jsonc
from waypost.client.hosts.hook_command import OurHook, hook_command
from waypost.client.hosts.hook_files import PROJECT_HOOK_FILES
from waypost.client.hosts.wiring import Wiring
from waypost.client.listener.conversation import Conversation, last_conversation, note_conversation
from waypost.client.listener.store import Store
from waypost.client.profiles import config_dir, profile_path, read_profile

# Written by 0.1.0's `connect HOST --install --approve --profile alice`, with two paths replaced.
RELEASED = json.loads(Path(__file__).with_name("entries-0.1.0.json").read_text())


def connect_as_released(folder, host, name="alice", where="project"):
    for path, text in RELEASED[where][host].items():
        text = text.replace("/BIN/waypost", str(WAYPOST)).replace("/CONFIG", str(config_dir())).replace("alice", name)
        write(folder / path, text)
    if where == "project":
        with Store(read_profile(name).state_dir()) as store:
            note_conversation(store, host, Conversation(folder=str(folder)))


def commit_everything(folder):
    git(folder, "add", "--force", *texts(folder))
    git(folder, "commit", "-m", "Everything")


def test_entries_of_0_1_0_work_as_they_are(machine, checkouts):
    main, _ = checkouts
    connect_as_released(main, "codex", "bob")
    machine.scene.send()
    assert notice(1) in machine.hook(main, "codex", file=main / ".codex/hooks.json")
    assert machine.bridges_agent(main, main / ".codex/config.toml") == "bob"


@pytest.mark.parametrize("host", RELEASED["project"])
def test_connect_updates_entries_of_0_1_0_to_what_it_would_write_anew(machine, host, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    new.mkdir()
    connect_as_released(old, host)
    machine.waypost(old, "connect", host, "--install")
    machine.connect(new, "bob", host, "--approve")
    old_files, new_files = (
        {name: text if name.endswith("toml") else json.loads(text) for name, text in texts(one).items()}
        for one in (old, new)
    )
    assert (agent_in(old, host), old_files.keys()) == ("alice", new_files.keys())
    assert "alice" not in str(old_files)
    assert all(old_files[name] == new_files[name] for name in old_files if name.endswith("json"))


def test_doctor_in_a_worktree_updates_it_the_main_checkout_and_the_users_own(machine, checkouts, home):
    main, worktree = checkouts
    machine.scene.add("carol")
    connect_as_released(main, "codex")
    connect_as_released(worktree, "codex", "bob")
    connect_as_released(home, "claude-desktop", "carol", "global")
    with Store(read_profile("alice").state_dir()) as store:
        # As her hooks did, when Codex ran them in the worktree.
        note_conversation(store, "codex", Conversation("bobs", str(worktree)))
    assert "It belongs to bob" in machine.waypost(worktree, "doctor")
    assert [agent_in(main, "codex"), agent_in(worktree, "codex")] == ["alice", "bob"]
    assert agent_in(home, "claude-desktop") == "carol"
    assert "--profile" not in str([texts(folder) for folder in (main, worktree, home)])
    with Store(read_profile("alice").state_dir()) as store:
        assert last_conversation(store, "codex") == (None, str(main))
    assert "entries" not in machine.waypost(worktree, "doctor")


def test_committed_entries_of_0_1_0_choose_no_agent_for_a_clone(machine, checkouts, tmp_path):
    main, _ = checkouts
    profile_path("bob").unlink()
    connect_as_released(main, "codex")
    commit_everything(main)
    git(main, "clone", main, clone := tmp_path / "clone")
    machine.waypost(main, "doctor")
    machine.hook(clone, "codex", file=clone / ".codex/hooks.json")
    assert "connect codex --install --profile alice" in machine.waypost(clone, "doctor")
    machine.waypost(clone, "connect", "codex", "--install", status=1)
    assert (agent_in(main, "codex"), agent_in(clone, "codex")) == ("alice", None)


def test_a_merged_entry_of_0_1_0_does_not_make_the_lead_that_agent(machine, checkouts):
    main, worktree = checkouts
    connect_as_released(main, "claude-code")
    connect_as_released(worktree, "claude-code", "bob")
    commit_everything(worktree)
    git(main, "checkout", "fix", "--", ".")
    machine.waypost(main, "doctor")
    assert agent_in(main) == "alice" and "bob" not in str(texts(main))


def test_doctor_leaves_entries_that_use_another_config_folder(machine, checkouts):
    main, _ = checkouts
    connect_as_released(main, "gemini")
    theirs = (file := main / ".gemini/settings.json").read_text().replace(str(config_dir()), "/elsewhere")
    file.write_text(theirs)
    machine.waypost(main, "doctor", "--profile", "alice")
    assert (file.read_text(), agent_in(main, "gemini")) == (theirs, None)


def run_line(line, shell=("sh", "-c")):
    ended = subprocess.run([*shell, line], input="event", capture_output=True, text=True)
    return ended.returncode, ended.stdout.strip()


@pytest.mark.parametrize("host", PROJECT_HOOK_FILES)
def test_no_hook_blocks_anything_where_the_install_is_gone_or_broken(host, tmp_path):
    program = tmp_path / "it's gone/waypost"
    hooks = json.loads(Wiring(host, str(program), tmp_path).files()[-1].text)["hooks"]
    lines = [hook["command"] for groups in hooks.values() for group in groups for hook in group.get("hooks", [group])]
    assert lines and {run_line(line) for line in lines} == {(0, "")}
    write(program, "#!/no/python\n").chmod(0o755)
    assert {run_line(line)[0] for line in lines if "--wait" not in line} == {1}


def test_doctor_mends_entries_whose_install_has_moved(machine, checkouts):
    main, _ = checkouts
    machine.connect(main, "bob", "gemini")
    current = (file := main / ".gemini/settings.json").read_text()
    file.write_text(current.replace(str(WAYPOST), "/gone/waypost"))
    machine.waypost(main, "doctor")
    assert file.read_text() == current


@pytest.mark.parametrize("host", PROJECT_HOOK_FILES)
def test_a_line_for_windows_is_known_again_and_harmless_in_a_colleagues_sh(host, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    line = hook_command(host, r"C:\Users\O'Neil (x)\waypost.exe", ["--here"], {"A": "$b"}, wakes=False)
    monkeypatch.undo()
    assert OurHook.parse(host, line).options == ["--here"]
    # Cursor's two hooks can block nothing.
    assert host == "cursor" or run_line(line) == (0, "")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
@pytest.mark.parametrize(
    ("host", "wakes", "status"), [("codex", False, 0), ("claude-code", True, 2), ("cursor", False, 0)]
)
def test_powershell_runs_the_line_with_its_event_and_variables(host, wakes, status, tmp_path, monkeypatch):
    program = tmp_path / "O'Neil\u2019s $HOME (x)/waypost"
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = "'event' | " * (host == "cursor") + hook_command(
            host, str(program), ["--here"], {"A": "$b"}, wakes=wakes
        )
    powershell = "pwsh", "-NoProfile", "-Command"
    assert run_line(line, powershell) == (0, "")
    write(program, '#!/bin/sh\necho "$A $* $(cat)"\nexit 2\n').chmod(0o755)
    assert run_line(line, powershell) == (status, f"$b hook {host} --here event")


@pytest.mark.parametrize(
    ("platform", "present", "written"),
    [
        ("darwin", [], ["Library/Application Support/Claude"]),
        ("win32", [], ["AppData/Roaming/Claude"]),
        ("win32", ["STORE/x"], ["STORE"]),
        ("win32", ["STORE/x", "AppData/Roaming/Claude/FILE"], ["AppData/Roaming/Claude"]),
        ("win32", ["STORE/FILE", "AppData/Roaming/Claude/FILE"], ["STORE", "AppData/Roaming/Claude"]),
    ],
)
def test_claude_desktops_file_is_where_that_build_reads_it(platform, present, written, home, monkeypatch):
    def path(name):
        store = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"
        return home / name.replace("STORE", store).replace("FILE", "claude_desktop_config.json")

    for name in present:
        write(path(name), "{}")
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
        patch.setattr(sys, "platform", platform)
        files = Wiring("claude-desktop", str(WAYPOST), None).files()
    assert [file.path for file in files] == [path(f"{folder}/FILE") for folder in written]


@pytest.mark.parametrize("host", SERVERS)
def test_disconnecting_leaves_the_users_own_settings_as_they_were(machine, host, tmp_path):
    name, section = SERVERS[host]
    text = TOML if host == "codex" else COMMENTED.replace("SECTION", section)
    write((folder := tmp_path / "project") / name, json.dumps(jsonc.loads(text)) if host == "claude-code" else text)
    mine = {"hooks": {"Stop": [{"hooks": [{"command": "waypost hook codex --profile bob | say"}]}]}}
    write(folder / ".codex/hooks.json", json.dumps(mine, indent=2))
    before = texts(folder)
    machine.connect(folder, "bob", host, "--approve")
    assert "no longer bob" in machine.waypost(folder, "disconnect")
    assert {name: "".join(text.split()) for name, text in texts(folder).items()} == {
        name: "".join(text.split()) for name, text in before.items()
    }
    assert agent_in(folder, host) is None
    assert "Nothing was connected" in machine.waypost(folder, "disconnect")


def test_the_main_checkouts_hooks_stay_while_a_worktree_needs_them(machine, checkouts):
    main, worktree = checkouts
    machine.connect(main, "alice", "codex")
    machine.connect(worktree, "bob", "codex")
    machine.waypost(main / "src", "disconnect", "codex")
    assert list(texts(main)) == [".codex/hooks.json"] and hook_line(main / ".codex/hooks.json", "Stop")
    machine.waypost(worktree, "disconnect")
    machine.waypost(main, "disconnect")
    assert texts(main) == texts(worktree) == {}


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.dictionaries(TRICKY_TEXT, JSON, min_size=1),
    st.integers(0, 9),
    st.sampled_from(["\n", ' // "c", }\n', " /* ], */ ", ""]),
    st.booleans(),
)
def test_removing_a_value_from_commented_json_changes_only_that_value(document, at, gap, trailing_comma):
    members = [f"{gap}{json.dumps(key)}: {json.dumps(value)}{gap}" for key, value in document.items()]
    text = "{" + ",".join(members) + "," * trailing_comma + "}"
    del document[key := list(document)[at % len(document)]]
    edited = jsonc.remove(text, (key,))
    assert jsonc.loads(edited) == document
    assert not gap.strip() or edited.count(gap.strip()) >= 2 * len(members)
