"""Where each host keeps its settings, and what Waypost adds to them."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from waypost.client.folders.checkouts import main_root_around, up_to_root
from waypost.client.hosts.edits import EDIT_TOOLS
from waypost.client.hosts.entries import our_hooks, remove_places
from waypost.client.hosts.hook_command import hook_command, uses_powershell
from waypost.client.hosts.hook_files import PROJECT_HOOK_FILES
from waypost.client.hosts.hooks.subagents import SHELL_CONDITION, SIGNING_TOOLS
from waypost.client.hosts.settings_file import SettingsFile, Syntax
from waypost.client.profiles import AGENT_VARIABLES, config_dir
from waypost.contract.host_setup import HostName

HOOK_SECONDS = 10
WAITING_HOOK_SECONDS = 14 * 86400
PERMISSION_HOOK_SECONDS = 86400
_ASK_OWNER = "--ask-owner"
# The events of each host that make a permission request or withdraw it, with their hooks' settings.
_PERMISSION_HOOKS: dict[HostName, dict[str, dict[str, Any]]] = {
    "claude-code": {
        "PermissionRequest": {"timeout": PERMISSION_HOOK_SECONDS},
        # In the background, so that no tool call waits for them.
        **{event: {"async": True, "timeout": HOOK_SECONDS} for event in ("PostToolUse", "PostToolUseFailure", "Stop")},
        "SessionEnd": {"timeout": HOOK_SECONDS},
    },
    "codex": {
        "PermissionRequest": {"timeout": PERMISSION_HOOK_SECONDS, "statusMessage": "Asking the owner in Waypost"},
        # The most that Codex gives these.
        **{event: {"timeout": 3} for event in ("Interrupt", "SessionEnd")},
    },
}
ASKING_HOSTS = (*_PERMISSION_HOOKS, "opencode")


@dataclass
class Wiring:
    host: HostName
    # The path of `waypost`: a host that is started from a desktop has few folders on its PATH.
    program: str
    # None for the user's own settings, which hold in every project.
    project: Path | None
    approve: bool = False
    # Start from empty files, to show what would be added.
    blank: bool = False
    # Only for entries that are pasted by hand. Others name no agent, and take the folder's.
    profile: str | None = None
    # Whether permission prompts go to the owner. None leaves that as it is.
    ask_owner: bool | None = None
    _files: dict[Path, SettingsFile] = field(default_factory=dict, init=False)

    def files(self) -> list[SettingsFile]:
        """The host's files with Waypost added, not yet saved."""
        self._files = {}
        WIRERS[self.host](self)
        return list(self._files.values())

    def saved_files(self) -> list[SettingsFile]:
        """The host's files in the project, or the user's, as they are now."""
        files = replace(self, blank=True).files()
        own = [file for file in files if not self.project or file.path.is_relative_to(self.project)]
        return [SettingsFile(file.path, file.syntax) for file in own]

    def open(self, in_project: str | Path, for_user: Path, syntax: Syntax = "JSON") -> SettingsFile:
        path = self.project / in_project if self.project else for_user
        self._files[path] = SettingsFile(path, syntax, content=b"" if self.blank else None)
        return self._files[path]

    def add_server(self, file: SettingsFile, section: str, *, environment_key: str = "env", **settings: Any) -> None:
        """The stdio bridge, which takes the token from the profile."""
        command, *arguments = self.program, "mcp", self.host, *self._agent_options
        old = file.get(section, "waypost", expect=dict) or {}
        arguments += ["--all-tools"] * ("--all-tools" in str([old.get("command"), old.get("args")]))
        if self.host == "opencode" and self._asks_owner(did_before=_ASK_OWNER in str(old.get("command"))):
            arguments.append(_ASK_OWNER)
        start = (
            {"command": [command, *arguments]} if self.host == "opencode" else {"command": command, "args": arguments}
        )
        if "command" not in old:
            # An entry with a URL in place of a command is replaced whole. One of ours keeps what the user has added.
            file.put(section, "waypost", value=start | settings)
        for name, value in (start | settings).items():
            file.put(section, "waypost", name, value=value)
        # With any of these, an entry that came with a clone could choose which agent the bridge acts as.
        file.remove(section, "waypost", "cwd")
        for name in {*AGENT_VARIABLES, "WAYPOST_CONFIG_DIR"} - _variables().keys():
            file.remove(section, "waypost", environment_key, name)
        for name, value in _variables().items():
            file.put(section, "waypost", environment_key, name, value=value)

    def add_hook(
        self,
        file: SettingsFile,
        event: str,
        *,
        wait: bool = False,
        asks: bool = False,
        tools: tuple[str, ...] = (),
        condition: str | None = None,
        **settings: Any,
    ) -> None:
        options = self._agent_options + ["--wait"] * wait + [_ASK_OWNER] * asks + ["--global"] * (self.project is None)
        command = hook_command(self.host, self.program, options, _variables(), wakes=wait)
        # Claude Code would take Git's Bash, where there is one.
        shell = {"shell": "powershell"} if self.host == "claude-code" and uses_powershell() else {}
        matcher = {"matcher": f"^({'|'.join(tools)})$"} if tools else {}
        for place, old in our_hooks(file, self.host, event).items():
            is_for_shell = file.get(*place, "if") == SHELL_CONDITION
            if ("--wait" in old.options, _ASK_OWNER in old.options, is_for_shell) == (wait, asks, bool(condition)):
                file.put(*place, "command", value=command)
                file.put(*place, "shell", value=shell["shell"]) if shell else file.remove(*place, "shell")
                if matcher and len(file.get(*place[:-1])) == 1:
                    file.put(*place[:-2], "matcher", value=matcher["matcher"])
                return
        entry = {"command": command, **shell, **({"if": condition} if condition else {}), **settings}
        if self.host not in ("cursor", "vscode"):
            entry = matcher | {"hooks": [{"type": "command", **entry}]}
        file.put("hooks", event, len(file.get("hooks", event) or []), value=entry)

    def set_permission_hooks(self, file: SettingsFile) -> None:
        places = [place for place, hook in our_hooks(file, self.host).items() if _ASK_OWNER in hook.options]
        if self._asks_owner(did_before=bool(places)):
            for event, settings in _PERMISSION_HOOKS[self.host].items():
                self.add_hook(file, event, asks=True, **settings)
        else:
            remove_places(file, places)

    def _asks_owner(self, *, did_before: bool) -> bool:
        return did_before if self.ask_owner is None else self.ask_owner

    @property
    def _agent_options(self) -> list[str]:
        return ["--profile", self.profile] if self.profile else ["--here"]


def _claude_code(wiring: Wiring) -> None:
    servers = wiring.open(".mcp.json", _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json")
    wiring.add_server(servers, "mcpServers", type="stdio")
    settings = wiring.open(PROJECT_HOOK_FILES["claude-code"], _folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json")
    for event in ("SessionStart", "UserPromptSubmit"):
        wiring.add_hook(settings, event, timeout=HOOK_SECONDS)
    for event in ("SessionStart", "Stop"):
        wiring.add_hook(settings, event, wait=True, asyncRewake=True, timeout=WAITING_HOOK_SECONDS)
    wiring.add_hook(settings, "PreToolUse", tools=EDIT_TOOLS["claude-code"] + SIGNING_TOOLS, timeout=HOOK_SECONDS)
    wiring.add_hook(settings, "PreToolUse", tools=("Bash",), condition=SHELL_CONDITION, timeout=HOOK_SECONDS)
    wiring.set_permission_hooks(settings)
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
    # Its hooks see these variables, but a server gets only those that are listed.
    for name in AGENT_VARIABLES:
        settings.include("mcp_servers", "waypost", "env_vars", value=name)
    places: list[str | Path] = [PROJECT_HOOK_FILES["codex"]]
    if wiring.project and (main_root := main_root_around(wiring.project)):
        # In a linked worktree, Codex runs the main checkout's hooks in place of the worktree's.
        places.append(main_root / wiring.project.relative_to(up_to_root(wiring.project)[-1]) / places[0])
    for place in places:
        hooks = wiring.open(place, home / "hooks.json")
        for event in ("UserPromptSubmit", "Stop"):
            wiring.add_hook(hooks, event, timeout=HOOK_SECONDS)
        wiring.add_hook(hooks, "PreToolUse", tools=EDIT_TOOLS["codex"] + SIGNING_TOOLS, timeout=HOOK_SECONDS)
        wiring.set_permission_hooks(hooks)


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
    # The build from Microsoft's Store reads a copy of the roaming folder that is private to its package.
    packages = _folder("LOCALAPPDATA", "AppData/Local") / "Packages"
    from_store = [package / "LocalCache/Roaming/Claude" for package in sorted(packages.glob("Claude_*"))]
    usual = _application_folder("Claude")
    # While the private folder lacks the file, Windows shows that build the usual one. Making a private file then would
    # hide the servers that the usual one lists.
    name = "claude_desktop_config.json"
    folders = [folder for folder in from_store if (folder / name).exists() or not (usual / name).exists()]
    for folder in folders + [usual] * (not folders or usual.exists()):
        wiring.add_server(wiring.open("", folder / name), "mcpServers")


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
    """Where Electron puts it. platformdirs would follow XDG_CONFIG_HOME on macOS too."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support" / name
    if sys.platform == "win32":
        return _folder("APPDATA", "AppData/Roaming") / name
    return _folder("XDG_CONFIG_HOME", ".config") / name


def _variables() -> dict[str, str]:
    """Hosts pass on little of their environment, so the entries must say where the profiles are, if they were moved."""
    was_moved = os.environ.get("WAYPOST_CONFIG_DIR") or os.environ.get("XDG_CONFIG_HOME")
    return {"WAYPOST_CONFIG_DIR": str(config_dir())} if was_moved else {}
