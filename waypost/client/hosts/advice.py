"""What is left for a person to do after `waypost connect`."""

from typing import NamedTuple

from waypost.contract.host_setup import HostName


class Advice(NamedTuple):
    next_step: str
    # Whether the host needs a listener. `{listen}` stands for the listener's command.
    waking: str
    # The same for `--team`, if one listener can wake them all.
    waking_a_team: str | None = None


_LISTEN_TO_ALL = "keep `waypost listen --all` running, or let `waypost listen --install` do that."
_NEXT_TURN = "No listener can wake it once it is idle. Its hooks tell it of mail in its next turn."
_WHEN_ASKED = "No listener can wake it. It finds mail when it is asked to look."

ADVICE: dict[HostName, Advice] = {
    "claude-code": Advice(
        "Start Claude Code anew.",
        "While it is open in a terminal it needs no listener: its hook wakes it. "
        "To wake it when it is closed, keep `{listen} --wake claude` running.",
        f"One that is open in a terminal wakes by itself. To wake those that are closed, {_LISTEN_TO_ALL}",
    ),
    "codex": Advice(
        "Start Codex anew, and trust the folder and its hooks when it asks.",
        "It needs a listener to be woken: keep `{listen} --wake codex` running.",
        f"They need a listener to be woken: {_LISTEN_TO_ALL}",
    ),
    "gemini": Advice(
        "Start Gemini CLI anew, and trust the folder if it asks.",
        "Its hooks tell it of mail in its next turn. To wake it when it is idle it needs a listener: "
        "run it in tmux, and keep `{listen} --wake tmux --wake-target PANE` running.",
    ),
    "opencode": Advice(
        "Start OpenCode anew.",
        "It needs a listener to be woken: start it with `--port 4096`, and keep `{listen} --wake opencode` running.",
    ),
    "cursor": Advice("Restart Cursor, and turn the server on in its MCP settings.", _NEXT_TURN),
    "vscode": Advice("Start the server from VS Code's command `MCP: List Servers`.", _WHEN_ASKED),
    "claude-desktop": Advice("Restart Claude Desktop. It has no projects, so this holds everywhere.", _WHEN_ASKED),
}
