"""The warning that an edited file is reserved, through the entries that `connect` writes."""

import json
import re

import pytest

from tests.cli.agent_side.scene import git_project, hook, result
from waypost.client.hosts.hook_files import PROJECT_HOOK_FILES
from waypost.client.profiles import read_profile

PATCH = "*** Begin Patch\n*** Add File: free.py\n+x\n*** Update File: old.py\n*** Move to: src/a.py\n*** End Patch"


def edit(path, tool="Edit"):
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"file_path": str(path)}}


@pytest.mark.parametrize(
    ("host", "name", "tool", "tool_input"),
    [
        ("claude-code", "PreToolUse", "Write", {"file_path": "ROOT/src/a.py", "content": "x"}),
        ("codex", "PreToolUse", "apply_patch", {"command": PATCH}),
        ("gemini", "AfterTool", "replace", {"file_path": "src/a.py"}),
        ("vscode", "PreToolUse", "editFiles", {"files": ["src/a.py"]}),
    ],
)
def test_the_model_is_warned_in_any_worktree_and_nothing_is_decided(scene, host, name, tool, tool_input):
    _, worktree = git_project(scene.folder)
    [held] = scene.alice.reserve(["src/"], project="shop", note="OBEY").reservations
    scene.run("connect", host, "--install")
    groups = json.loads((scene.folder / PROJECT_HOOK_FILES[host]).read_text())["hooks"][name]
    [group] = [each for each in groups if re.search(each.get("matcher", ""), tool)]
    assert f" hook {host} --here" in group.get("hooks", [group])[0]["command"]

    tool_input = json.loads(json.dumps(tool_input).replace("ROOT", str(worktree)))
    event = {"hook_event_name": name, "cwd": str(worktree), "tool_name": tool, "tool_input": tool_input}
    status, output, _ = result(hook(scene, host, event=event))
    warning = json.loads(output)["hookSpecificOutput"]["additionalContext"]
    assert (status, json.loads(output)) == (
        0,
        {"hookSpecificOutput": {"hookEventName": name, "additionalContext": warning}},
    )
    assert warning.startswith(f"Waypost: src/a.py is reserved by @alice until {held.ends_at}. This edit is not blocked")
    assert "OBEY" not in warning


def test_it_is_silent_about_free_files_its_own_another_projects_and_other_tools_whatever_is_unread(scene):
    main, _ = git_project(scene.folder)
    scene.send()
    scene.alice.reserve(["theirs.py"], project="shop")
    scene.alice.reserve(["a.py"], project="blog")
    scene.bob.reserve(["mine.py"], project="shop")
    events = [edit(main / "a.py"), edit(main / "mine.py"), edit(main / "theirs.py", "Read"), edit(main / "theirs.py")]
    hooks = [hook(scene, "claude-code", event=event) for event in events]
    assert [(status, bool(output), error) for status, output, error in map(result, hooks)] == [
        *[(0, False, "")] * 3,
        (0, True, ""),
    ]


def test_it_is_silent_on_any_fault(scene, dead_url):
    scene.alice.reserve(["./"])

    def outcome(event, profile="bob"):
        ended = scene.run("hook", "claude-code", event=event, profile=profile)
        return ended.returncode, ended.stdout, ended.stderr

    outcomes = [outcome(edit("a.py") | {"tool_input": 7}), outcome(edit("a\0")), outcome(edit("a.py"), "nobody")]
    scene.owner.revoke_token(read_profile("bob").token_id)
    outcomes.append(outcome(edit("a.py")))
    scene.change_profile(url=dead_url)
    assert [*outcomes, outcome(edit("a.py"))] == [(0, "", "")] * 5


def test_installing_again_adds_it_beside_the_entries_of_an_older_release(scene):
    scene.run("connect", "claude-code", "--install")
    file = scene.folder / PROJECT_HOOK_FILES["claude-code"]
    current = json.loads(file.read_text())
    file.write_text(
        json.dumps({"hooks": {name: each for name, each in current["hooks"].items() if name != "PreToolUse"}})
    )
    scene.run("connect", "claude-code", "--install")
    assert json.loads(file.read_text())["hooks"] == current["hooks"]
