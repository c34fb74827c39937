"""A host's subagent has its parent's token. Mail that it opened would count as read, and never reach the parent."""

import json
import re
from typing import Any

# As Claude Code and Codex name them.
TAKING_TOOLS = tuple(f"mcp__waypost__waypost_{tool}" for tool in ("open", "ack", "claim"))
_COMPLETE, _SEND = "mcp__waypost__waypost_complete", "mcp__waypost__waypost_send"
SIGNING_TOOLS = (*TAKING_TOOLS, _COMPLETE, _SEND)
# Claude Code starts a hook with this condition only for commands that match, so no other command waits for it.
SHELL_CONDITION = "Bash(*waypost *)"
_SIGNING_COMMAND = re.compile(
    r"""(?:^|[;&|(\n])[ \t]*
    (?:(?:\w+=[^\s;&|(]*|uv[ ]run)[ ]+)*
    [\w./~-]*\bwaypost[ ]+
    (?:(?:--json|--profile[ =][^\s;&|(]+)[ ]+)*
    (?:read|ack|claim|reply|complete)\b""",
    re.VERBOSE,
)
_NAMED_PROFILE = re.compile(r"""(?:--profile[ =]|WAYPOST_PROFILE=)["']?([^\s"';&|)]+)""")

_REASON = (
    "Waypost: only the main conversation may open, acknowledge, claim, answer or complete mail, because senders are "
    "told that it has read it. Leave this to it, and put the message's id and what you would send in your report."
)
REFUSAL = json.dumps(
    {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": _REASON,
        }
    }
)


def signs_for_parent(tool: str | None, tool_input: Any, parent: str | None) -> bool:
    """`parent` is the name of its profile. This catches a model's mistake, and not a command that is disguised."""
    arguments = tool_input if isinstance(tool_input, dict) else {}
    if tool == "Bash":
        command = str(arguments.get("command"))
        named = _NAMED_PROFILE.findall(command)
        return bool(_SIGNING_COMMAND.search(command)) and (not named or parent in named)
    return bool(arguments.get("in_reply_to")) if tool == _SEND else tool in SIGNING_TOOLS
