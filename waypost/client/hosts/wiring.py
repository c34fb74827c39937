"""Where each host keeps its settings, and what Waypost adds to them."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from waypost.client.hosts.edits import EDIT_TOOLS
from waypost.client.hosts.hooks import PROJECT_HOOK_FILES
from waypost.client.hosts.settings_file import SettingsFile, Syntax
from waypost.client.profiles import config_dir
from waypost.contract.host_setup import HostName

HOOK_SECONDS = 10
WAITING_HOOK_SECONDS = 14 * 86400


@dataclass
class Wiring:
    host: HostName
    # The path of `waypost`: a host that is started from a desktop has few folders on its PATH.
    program: str
    profile: str
    # None for the user's own settings, which hold in every project.
    project: Path | None
    approve: bool
    # Start from empty files, to show what would be added.
    blank: bool
    _files: dict[Path, SettingsFile] = field(default_factory=dict)

    def files(self) -> list[SettingsFile]:
        """The host's files with Waypost added, not yet saved."""
        WIRERS[self.host](self)
        return list(self._files.values())

    def open(self, in_project: str, for_user: Path, syntax: Syntax = "JSON") -> SettingsFile:
        path = self.project / in_project if self.project else for_user
        self._files[path] = SettingsFile(path, syntax, blank=self.blank)
        return self._files[path]

    def add_server(self, file: SettingsFile, section: str, *, environment_key: str = "env", **settings: Any) -> None:
        """The stdio bridge, which takes the token from the profile."""
        command, *arguments = self.program, "mcp", "--profile", self.profile
        start = (
            {"command": [command, *arguments]} if self.host == "opencode" else {"command": command, "args": arguments}
        )
        old = file.get(section, "waypost", expect=dict) or {}
        if "command" not in old:
            # An entry that went by address is replaced. One of ours keeps what the user has added to it.
            file.put(section, "waypost", value=start | settings)
        for name, value in (start | settings).items():
            file.put(section, "waypost", name, value=value)
        if _config_dir_was_moved():
            file.put(section, "waypost", environment_key, "WAYPOST_CONFIG_DIR", value=str(config_dir()))

    def add_hook(
        self, file: SettingsFile, event: str, *, wait: bool = False, tools: tuple[str, ...] = (), **settings: Any
    ) -> None:
        words = [self.program, "hook", self.host, "--profile", self.profile]
        words += ["--wait"] * wait + ["--global"] * (self.project is None)
        if _config_dir_was_moved():
            words = ["env", f"WAYPOST_CONFIG_DIR={config_dir()}", *words]
        command = shlex.join(words)
        entries = file.get("hooks", event, expect=list) or []
        # Cursor and VS Code list their hooks directly; the others list groups of them.
        if self.host in ("cursor", "vscode"):
            places, entry = [(at,) for at in range(len(entries))], {"command": command, **settings}
        else:
            groups = [file.get("hooks", event, at, "hooks", expect=list) or [] for at in range(len(entries))]
            places = [(at, "hooks", inner) for at, group in enumerate(groups) for inner in range(len(group))]
            matcher = {"matcher": f"^({'|'.join(tools)})$"} if tools else {}
            entry = matcher | {"hooks": [{"type": "command", "command": command, **settings}]}
        for place in places:
            old = str(file.get("hooks", event, *place, "command"))
            if (
                re.search(rf"waypost\S* hook {self.host} --profile [^;&|>]+$", old)
                and ("--wait" in old.split()) == wait
            ):
                return file.put("hooks", event, *place, "command", value=command)
        file.put("hooks", event, len(entries), value=entry)


def _claude_code(wiring: Wiring) -> None:
    servers = wiring.open(".mcp.json", _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json")
    wiring.add_server(servers, "mcpServers", type="stdio")
    settings = wiring.open(PROJECT_HOOK_FILES["claude-code"], _folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json")
    for event in ("SessionStart", "UserPromptSubmit"):
        wiring.add_hook(settings, event, timeout=HOOK_SECONDS)
    for event in ("SessionStart", "Stop"):
        wiring.add_hook(settings, event, wait=True, asyncRewake=True, timeout=WAITING_HOOK_SECONDS)
    wiring.add_hook(settings, "PreToolUse", tools=EDIT_TOOLS["claude-code"], timeout=HOOK_SECONDS)
    if wiring.project:
        settings.include("enabledMcpjsonServers", value="waypost")
    if wiring.approve:
        settings.include("permissions", "allow", value="mcp__waypost")


def _codex(wiring: Wiring) -> None:
    home = _folder("CODEX_HOME", ".codex")
    settings = wiring.open(".codex/config.toml", home / "config.toml", "TOML")
    wiring.add_server(settings, "mcp_servers")
    if wiring.approve:
        settings.put("mcp_servers", "waypost", "default_tools_approval_mode", value="approve")
    hooks = wiring.open(PROJECT_HOOK_FILES["codex"], home / "hooks.json")
    for event in ("UserPromptSubmit", "Stop"):
        wiring.add_hook(hooks, event, timeout=HOOK_SECONDS)
    wiring.add_hook(hooks, "PreToolUse", tools=EDIT_TOOLS["codex"], timeout=HOOK_SECONDS)


def _gemini(wiring: Wiring) -> None:
    name = PROJECT_HOOK_FILES["gemini"]
    settings = wiring.open(name, _folder("GEMINI_CLI_HOME", "") / name, "JSON with comments")
    wiring.add_server(settings, "mcpServers")
    if wiring.approve:
        settings.put("mcpServers", "waypost", "trust", value=True)
    for event in ("BeforeAgent", "AfterAgent"):
        wiring.add_hook(settings, event, name="waypost", timeout=HOOK_SECONDS * 1000)
    # Before a tool, Gemini CLI tells its model nothing but a refusal.
    wiring.add_hook(settings, "AfterTool", tools=EDIT_TOOLS["gemini"], name="waypost", timeout=HOOK_SECONDS * 1000)


def _opencode(wiring: Wiring) -> None:
    home = _folder("XDG_CONFIG_HOME", ".config") / "opencode"
    name = "opencode.jsonc" if ((wiring.project or home) / "opencode.jsonc").exists() else "opencode.json"
    settings = wiring.open(name, home / name, "JSON with comments")
    wiring.add_server(settings, "mcp", environment_key="environment", type="local")


def _cursor(wiring: Wiring) -> None:
    servers = wiring.open(".cursor/mcp.json", Path.home() / ".cursor/mcp.json", "JSON with comments")
    wiring.add_server(servers, "mcpServers", type="stdio")
    hooks = wiring.open(PROJECT_HOOK_FILES["cursor"], Path.home() / ".cursor/hooks.json", "JSON with comments")
    hooks.put("version", value=hooks.get("version") or 1)
    for event in ("sessionStart", "stop"):
        wiring.add_hook(hooks, event, timeout=HOOK_SECONDS)


def _vscode(wiring: Wiring) -> None:
    servers = wiring.open(".vscode/mcp.json", _application_folder("Code") / "User/mcp.json", "JSON with comments")
    wiring.add_server(servers, "servers", type="stdio")
    if wiring.project:
        hooks = wiring.open(PROJECT_HOOK_FILES["vscode"], Path())
        wiring.add_hook(hooks, "PreToolUse", type="command", timeout=HOOK_SECONDS)


def _claude_desktop(wiring: Wiring) -> None:
    wiring.add_server(wiring.open("", _application_folder("Claude") / "claude_desktop_config.json"), "mcpServers")


WIRERS: dict[HostName, Callable[[Wiring], None]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "cursor": _cursor,
    "vscode": _vscode,
    "claude-desktop": _claude_desktop,
}


def _folder(variable: str, under_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / under_home)


def _application_folder(name: str) -> Path:
    return platformdirs.user_config_path(name, appauthor=False, roaming=True)


def _config_dir_was_moved() -> bool:
    """Hosts pass on little of their environment, so the entries must then say where the profiles are."""
    return bool(os.environ.get("WAYPOST_CONFIG_DIR") or os.environ.get("XDG_CONFIG_HOME"))
