"""A host's subagent has its parent's token. Mail that it opened would count as read, and never reach the parent."""

import json

# The tools that sign for mail or take it, as Claude Code and Codex name them.
MAIL_TOOLS = tuple(f"mcp__waypost__waypost_{tool}" for tool in ("open", "ack", "claim"))

_REASON = (
    "Waypost: only the main conversation may open, acknowledge or claim mail, because senders are told that it has "
    "read it. Leave this to it, and name the message in your report."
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
