import codecs
import json
import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waypost.cli.main import run
from waypost.client.hosts import jsonc
from waypost.client.profiles import Profile, load_profile
from waypost.contract.host_setup import HOST_TITLES, host_setups

TOKEN = "wp_" + "t" * 43
# Each host's file of MCP servers in a project, and the section that lists them.
SERVERS = {
    "claude-code": (".mcp.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "opencode": ("opencode.json", "mcp"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", "servers"),
}
COMMENTED = """\
// My settings
{
\t"theme": "深色", // not "light"
\t"url": "https://example.com/*x*/",
\t/* the servers,
\t   all of them */
\t"SECTION": {
\t\t"other": {"command": "other", "args": ["a,]"]} // keep
\t},
\t"ratio": 1.50
}
"""
TOML = """\
# My settings
model = "gpt"  # the model

[mcp_servers.other]
command = 'other'

[tui]
animations = false
"""


@pytest.fixture(autouse=True)
def project(home, dead_url, monkeypatch):
    for name in ("bob", "稳 稳"):
        Profile(name, dead_url, TOKEN, consumer_id=f"consumer{len(name)}").save()
    (folder := home.parent / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


def install(host, *options, profile="bob"):
    return run(["connect", host, "--install", "--profile", profile, *options])


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def parsed(name):
    text = Path(name).read_text("utf-8-sig")
    return tomllib.loads(text) if str(name).endswith(".toml") else jsonc.loads(text)


def snapshot(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def is_kept_within(old, new):
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize("options", [[], ["--global"]], ids=["project", "global"])
@pytest.mark.parametrize("host", HOST_TITLES)
def test_installing_names_no_agent_holds_no_token_and_changes_nothing_the_second_time(host, options, home, project):
    assert install(host, "--approve", *options) == 0
    first = snapshot(home, project)
    in_project = not options and host != "claude-desktop"
    assert first and all(path.is_relative_to(project if in_project else home) for path in first)
    assert all(b"bob" not in content and TOKEN.encode() not in content for content, _ in first.values())

    assert install(host, "--approve", *options) == install(host, *options) == 0
    assert snapshot(home, project) == first


@pytest.mark.parametrize("host", HOST_TITLES)
def test_without_install_it_only_prints_and_shows_none_of_the_users_settings(host, home, project, capsys):
    write(".mcp.json", '{"secret": "of mine"}')
    before = snapshot(home, project)
    assert run(["connect", host, "--profile", "bob"]) == 0
    shown = capsys.readouterr().out
    assert '"--profile"' in shown and "listener" in shown
    assert "of mine" not in shown and TOKEN not in shown
    assert snapshot(home, project) == before


@pytest.mark.parametrize("bom", [b"", codecs.BOM_UTF8], ids=["plain", "BOM"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("host", SERVERS)
def test_the_rest_of_a_file_stays_as_it_was_saved(host, newline, bom):
    name, section = SERVERS[host]
    text = TOML if host == "codex" else COMMENTED.replace("SECTION", section)
    if host == "claude-code":
        text = json.dumps(jsonc.loads(text), indent=4, ensure_ascii=False)
    path = write(name, old := bom + text.replace("\n", newline).encode())
    expected = parsed(name)

    assert install(host) == 0
    new, settings = path.read_bytes(), parsed(name)
    assert "--here" in str(settings[section].pop("waypost"))
    settings.pop("hooks", None)
    assert settings == expected
    assert is_kept_within(old, new)
    assert new.startswith(codecs.BOM_UTF8) == bool(bom)
    assert new.count(b"\r") == (new.count(b"\n") if newline == "\r\n" else 0)
    assert (b"}, // keep" in new) == (b"// keep" in old)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "{}",
        '{"servers":{"a":{},},}',
        '{"servers": null}',
        "{ // nothing yet\n}",
        '{"servers":{},"servers":{}}',
    ],
)
def test_sparse_and_loosely_written_files_are_added_to(text):
    write(".vscode/mcp.json", text)
    assert install("vscode") == 0
    assert parsed(".vscode/mcp.json")["servers"]["waypost"]["args"] == ["mcp", "vscode", "--here"]


@pytest.mark.parametrize(
    "text",
    [
        'model = "gpt"',
        'mcp_servers = { other = { command = "other" } }\n',
        'mcp_servers.other.command = "other"\nmodel = "gpt"\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n',
        '[mcp_servers]\nother = { command = "other" }\n',
        '[mcp_servers.waypost]\nurl = "http://old/mcp"\n[mcp_servers.waypost.http_headers]\na = "b"\n[tui]\nx = 1\n',
    ],
)
def test_toml_is_added_to_however_its_tables_are_written(text):
    write(".codex/config.toml", text)
    expected = tomllib.loads(text)
    assert install("codex", "--approve") == 0
    settings = parsed(".codex/config.toml")
    entry = settings["mcp_servers"]["waypost"]
    assert entry.keys() == {"command", "args", "env", "env_vars", "default_tools_approval_mode"}
    assert settings == expected | {"mcp_servers": expected.get("mcp_servers", {}) | {"waypost": entry}}


@pytest.mark.parametrize(
    ("host", "name", "content", "reason"),
    [
        ("claude-code", ".claude/settings.local.json", '{\n"hooks": {', "line 2"),
        ("claude-code", ".claude/settings.local.json", '{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
        ("claude-code", ".mcp.json", "// Claude Code takes no comments\n{}", "not JSON"),
        ("claude-code", ".mcp.json", '{"mcpServers": []}', "`mcpServers` is not an object"),
        ("codex", ".codex/config.toml", "[unclosed", "not TOML"),
        ("codex", ".codex/hooks.json", "[]", "no object"),
        ("gemini", ".gemini/settings.json", "{} /* unclosed", "not JSON"),
        ("vscode", ".vscode/mcp.json", "{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_cant_be_parsed_is_refused_and_no_file_changes(host, name, content, reason, home, project, capsys):
    write(name, content)
    before = snapshot(home, project)
    assert install(host) == 1
    error = capsys.readouterr().err
    assert name in error and reason in error
    assert snapshot(home, project) == before


def test_another_profile_replaces_ours_and_leaves_the_users_hooks_and_additions():
    mine = {"matcher": "", "hooks": [{"type": "command", "command": "say done"}]}
    write(".claude/settings.local.json", json.dumps({"hooks": {"Stop": [mine]}, "permissions": {"allow": ["Read"]}}))
    install("claude-code", "--approve")
    servers = parsed(".mcp.json")
    servers["mcpServers"]["waypost"]["timeout"] = 5
    write(".mcp.json", json.dumps(servers))

    install("claude-code", profile="稳 稳")
    settings, entry = parsed(".claude/settings.local.json"), parsed(".mcp.json")["mcpServers"]["waypost"]
    assert (entry["args"], entry["timeout"]) == (["mcp", "claude-code", "--here"], 5)
    assert settings["permissions"]["allow"] == ["Read", "mcp__waypost"]
    kept, ours = settings["hooks"]["Stop"]
    assert kept == mine
    assert shlex.split(ours["hooks"][0]["command"])[-2:] == ["--here", "--wait"]
    assert load_profile().name == "稳 稳"


@pytest.mark.parametrize(
    ("host", "approval"), [("claude-code", b'"mcp__waypost"'), ("codex", b"approval_mode"), ("gemini", b'"trust"')]
)
def test_tools_are_approved_only_on_request(host, approval, project, capsys):
    install(host)
    assert not any(approval in content for content, _ in snapshot(project).values())
    assert "--approve" in capsys.readouterr().out
    install(host, "--approve")
    assert any(approval in content for content, _ in snapshot(project).values())


def test_a_linked_private_file_stays_linked_and_private(home):
    real = write(home / "dotfiles/claude.json", "{}")
    real.chmod(0o600)
    (home / ".claude.json").symlink_to(real)
    assert install("claude-code", "--global") == 0
    assert (home / ".claude.json").is_symlink()
    assert "waypost" in parsed(real)["mcpServers"]
    assert real.stat().st_mode & 0o777 == 0o600


def test_an_existing_opencode_jsonc_is_used():
    write("opencode.jsonc", "{\n  // mine\n}\n")
    install("opencode")
    assert parsed("opencode.jsonc")["mcp"]["waypost"]["command"][1:] == ["mcp", "opencode", "--here"]
    assert not Path("opencode.json").exists()


def test_a_token_from_the_environment_is_not_written_into_settings(project, dead_url, monkeypatch, capsys):
    monkeypatch.setenv("WAYPOST_URL", dead_url)
    monkeypatch.setenv("WAYPOST_TOKEN", TOKEN)
    assert run(["connect", "codex", "--install"]) == 1
    assert "waypost login" in capsys.readouterr().err
    assert not snapshot(project)


def test_every_host_has_set_up_text_with_the_servers_address():
    setups = host_setups("http://[::1]:8787/")
    assert [setup.host for setup in setups] == list(HOST_TITLES)
    for setup in setups:
        words = str(json.loads(setup.text) if setup.file else shlex.split(setup.text))
        assert "'http://[::1]:8787" in words


TRICKY_TEXT = st.text('a"\\/*,:{}[] \n稳', max_size=6)
JSON = st.recursive(
    st.none() | st.integers() | TRICKY_TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TRICKY_TEXT, inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(TRICKY_TEXT, JSON), TRICKY_TEXT, JSON, st.sampled_from(["", ' // "c", }\n', " /* ] */ "]))
def test_putting_a_value_into_commented_json_changes_only_that_value(document, key, value, comment):
    text = json.dumps(document, indent=1).replace("\n", f"{comment}\n")
    edited = jsonc.put(text, (key,), value)
    assert jsonc.loads(edited) == document | {key: value}
    assert key in document or is_kept_within(text, edited)
