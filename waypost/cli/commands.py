"""The table of commands. A command's module is imported only when it runs."""

from typing import NamedTuple


class Command(NamedTuple):
    name: str
    # "module:function" under waypost.cli. The function returns nothing, or an exit status.
    target: str
    summary: str


# fmt: off
OWNER_COMMANDS = [
    Command("serve", "serve:serve", "Serve the dashboard, the API and MCP on one port."),
    Command("backup", "backup:backup", "Write a consistent backup, while serving too."),
    Command("restore", "restore:restore", "Restore a backup into an empty store."),
    Command("check", "check:check", "Check the database and every file's digest."),
]
AGENT_COMMANDS = [
    Command("doctor", "doctor:doctor", "Try address, TLS, token, scopes and MCP, and name the fix."),
    Command("connect", "connect:connect", "Print or install an agent host's MCP entry and wake hooks."),
    Command("mcp", "mcp:mcp", "Run a stdio MCP server that forwards to the mailbox."),
    Command("hook", "hook:hook", "For a host's hooks: say how much is unread and owed, or nothing."),
    Command("listen", "listen:listen", "Collect mail as it comes, and wake the agent."),
]
# fmt: on
