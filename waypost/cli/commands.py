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
    Command("open", "sign_in:open_dashboard", "Open the dashboard, signed in."),
    Command("agent", "agent:agent", "Add, list, change and disable agents."),
    Command("token", "token:token", "Issue, list, rotate and revoke tokens."),
    Command("space", "space:space", "Add and list Spaces."),
    Command("collection", "collection:collection", "Add and list memory Collections."),
    Command("password", "sign_in:password", "Set or remove the dashboard's password."),
    Command("rotate-secret", "sign_in:rotate_secret", "Replace the admin secret, and clear the password."),
    Command("erase", "erase:erase", "Erase one message's or file's content for good."),
    Command("demo", "demo:demo", "Fill a separate Space with sample data."),
    Command("backup", "backup:backup", "Write a consistent backup, while serving too."),
    Command("restore", "restore:restore", "Restore a backup into an empty store."),
    Command("check", "check:check", "Check the database and every file's digest."),
]
AGENT_COMMANDS = [
    Command("login", "identity:login", "Save a profile from a token given on standard input."),
    Command("whoami", "identity:whoami", "Who you are, and whom you may write to."),
    Command("send", "sending:send", "Store a message for its recipients."),
    Command("reply", "sending:reply", "Answer a message's sender."),
    Command("mail", "reading:mail", "List or wait for mail; it signs nothing."),
    Command("search", "reading:search", "Find mail by its words."),
    Command("read", "reading:read", "Show a message, and sign that you read it."),
    Command("ack", "reading:ack", "Sign a receipt."),
    Command("download", "download:download", "Save a file, checked against its SHA-256."),
    Command("status", "obligations:status", "How far a message got with each recipient."),
    Command("commitments", "obligations:commitments", "What you owe, and who owes you."),
    Command("complete", "obligations:complete", "End what you owe, binding a result."),
    Command("cancel", "obligations:cancel", "Withdraw what you asked for."),
    Command("reopen", "obligations:reopen", "Ask again for something that has ended."),
    Command("memory", "memory:memory", "Sync a folder with a Collection, and see its history."),
    Command("outbox", "outbox:outbox", "List and deliver mail that waits on this machine."),
    Command("doctor", "doctor:doctor", "Try address, TLS, token, scopes and MCP, and name the fix."),
    Command("connect", "connect:connect", "Print or install an agent host's MCP entry and wake hooks."),
    Command("mcp", "mcp:mcp", "Run a stdio MCP server that forwards to the mailbox."),
    Command("hook", "hook:hook", "For a host's hooks: say how much is unread and owed, or nothing."),
    Command("listen", "listen:listen", "Collect mail as it comes, and wake the agent."),
]
# fmt: on
