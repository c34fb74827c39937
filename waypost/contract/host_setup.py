"""The agent hosts that Waypost knows, and ready text that connects each to a server. No text holds a token."""

import json
import shlex
from typing import Any, Literal, NamedTuple

HostName = Literal["claude-code", "codex", "gemini", "opencode", "cursor", "vscode", "claude-desktop"]

HOST_TITLES: dict[HostName, str] = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "opencode": "OpenCode",
    "cursor": "Cursor",
    "vscode": "VS Code",
    "claude-desktop": "Claude Desktop",
}

TOKEN_VARIABLE = "WAYPOST_TOKEN"
TOKEN_PLACEHOLDER = "PASTE_THE_TOKEN_HERE"
# Claude Desktop is not started from a shell, so `waypost` is not on its PATH.
PROGRAM_PLACEHOLDER = "PASTE_THE_FULL_PATH_OF_WAYPOST_HERE"


class Setup(NamedTuple):
    host: HostName
    text: str
    # The settings file that `text` is merged into; None for a command to run in the project's folder.
    file: str | None = None
    # The host reads TOKEN_VARIABLE from its environment, asks for the token, or needs it in place of the placeholder.
    token_from: Literal["environment", "prompt", "placeholder"] = "environment"

    @property
    def title(self) -> str:
        return HOST_TITLES[self.host]


def host_setups(server_url: str) -> list[Setup]:
    """One set-up for each host, given an address such as https://mail.example.com."""
    server_url = server_url.rstrip("/")
    url = f"{server_url}/mcp"
    quoted_url = shlex.quote(url)
    header = shlex.quote(f"Authorization: Bearer ${{{TOKEN_VARIABLE}}}")
    opencode = {"type": "remote", "url": url, "oauth": False, "headers": _bearer(f"{{env:{TOKEN_VARIABLE}}}")}
    cursor = {"url": url, "headers": _bearer(f"${{env:{TOKEN_VARIABLE}}}")}
    vscode = {"type": "http", "url": url, "headers": _bearer("${input:waypost-token}")}
    vscode_prompt = {"type": "promptString", "id": "waypost-token", "description": "Waypost token", "password": True}
    desktop_environment = {"WAYPOST_URL": server_url, TOKEN_VARIABLE: TOKEN_PLACEHOLDER}
    desktop = {"command": PROGRAM_PLACEHOLDER, "args": ["mcp"], "env": desktop_environment}
    return [
        Setup("claude-code", f"claude mcp add --transport http waypost {quoted_url} --header {header}"),
        Setup("codex", f"codex mcp add waypost --url {quoted_url} --bearer-token-env-var {TOKEN_VARIABLE}"),
        Setup("gemini", f"gemini mcp add -t http waypost {quoted_url} -H {header}"),
        Setup("opencode", _json(mcp={"waypost": opencode}), "opencode.json"),
        Setup("cursor", _json(mcpServers={"waypost": cursor}), ".cursor/mcp.json"),
        Setup("vscode", _json(inputs=[vscode_prompt], servers={"waypost": vscode}), ".vscode/mcp.json", "prompt"),
        Setup("claude-desktop", _json(mcpServers={"waypost": desktop}), "claude_desktop_config.json", "placeholder"),
    ]


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def _json(**settings: Any) -> str:
    return json.dumps(settings, indent=2)
