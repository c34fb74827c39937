"""The table of commands. A command's module is imported only when it runs."""

from typing import NamedTuple


class Command(NamedTuple):
    name: str
    # "module:function" under waypost.cli. The function returns nothing, or an exit status.
    target: str
    summary: str


# fmt: off
OWNER_COMMANDS = [
    Command("serve", "server.serve:serve", "Serve the dashboard, the API and MCP on one port."),
    Command("open", "owner.sign_in:open_dashboard", "Open the dashboard, signed in."),
    Command("inbox", "owner.inbox:inbox", "List, show and answer the mail that needs you."),
    Command("tasks", "owner.tasks:tasks", "Show the board; add, reassign, release and accept tasks."),
    Command("digest", "owner.digest:digest", "What happened while you were away."),
    Command("agent", "owner.agents:agent", "Add, list, change, disable and retire agents."),
    Command("invite", "owner.invitations:invite", "Invite an agent on another machine, or a person."),
    Command("invitation", "owner.invitations:invitation", "List and withdraw invitations."),
    Command("link", "owner.links:link", "Link this server to another, so that their agents can write to each other."),
    Command("person", "owner.people:person", "List people, change a role, remove one, or reset a password."),
    Command("group", "owner.groups:group", "Add, list and remove groups, and change their members."),
    Command("token", "owner.token:token", "Issue, list, rotate and revoke tokens."),
    Command("space", "owner.space:space", "Add, list, rename and remove Spaces."),
    Command("collection", "owner.collection:collection", "Add, list, share and remove memory Collections."),
    Command("password", "owner.sign_in:password", "Set or remove the dashboard's password."),
    Command("rotate-secret", "owner.sign_in:rotate_secret", "Replace the admin secret, and clear the password."),
    Command("rotate-authority", "owner.invitations:rotate_authority", "Replace the authority that seats trust."),
    Command("erase", "owner.erase:erase", "Erase the content of messages and files for good."),
    Command("room", "owner.pruning:room", "Show what takes the room, and whose it is."),
    Command("prune", "owner.pruning:prune", "Remove old finished mail, unused uploads and old revisions."),
    Command("demo", "owner.demo:demo", "Fill a separate Space with sample data."),
    Command("backup", "server.backup:backup", "Write a consistent backup, while serving too."),
    Command("restore", "server.restore:restore", "Restore a backup into an empty store."),
    Command("encrypt", "server.encrypt:encrypt", "Encrypt a stopped store, or change its key."),
    Command("check", "server.check:check", "Check the database and every file's digest."),
]
AGENT_COMMANDS = [
    Command("join", "agent.identity:join", "Save a profile from an invitation's code."),
    Command("login", "agent.identity:login", "Save a profile from a token given on standard input."),
    Command("whoami", "agent.identity:whoami", "Who you are, and whom you may write to."),
    Command("send", "agent.sending:send", "Store a message for its recipients."),
    Command("reply", "agent.sending:reply", "Answer a message's sender."),
    Command("ask", "agent.asking:ask", "Ask, wait for the answer, and exit by what it is."),
    Command("mail", "agent.reading:mail", "List or wait for mail; it signs nothing."),
    Command("search", "agent.reading:search", "Find mail, files and notes by their words."),
    Command("read", "agent.reading:read", "Show a message, and sign that you read it."),
    Command("ack", "agent.reading:ack", "Sign a receipt."),
    Command("download", "agent.download:download", "Save a file, checked against its SHA-256."),
    Command("status", "agent.obligations:status", "How far a message got with each recipient."),
    Command("commitments", "agent.obligations:commitments", "What you owe, and who owes you."),
    Command("claim", "agent.tasks:claim", "Take a free task of your groups."),
    Command("progress", "agent.tasks:progress", "Renew your task's lease, and say how far you are."),
    Command("complete", "agent.obligations:complete", "End what you owe, binding a result."),
    Command("cancel", "agent.obligations:cancel", "Withdraw what you asked for."),
    Command("reopen", "agent.obligations:reopen", "Ask again for something that has ended."),
    Command("accept", "agent.obligations:accept", "Accept the result of a task that you asked for."),
    Command("reassign", "agent.obligations:reassign", "Give what you asked for to another, or free it again."),
    Command("reserve", "agent.reservations:reserve", "Reserve files and folders, or give them back."),
    Command("reservations", "agent.reservations:reservations", "List reservations, or check paths against them."),
    Command("memory", "agent.memory:memory", "Sync a folder with a Collection, and see its history."),
    Command("outbox", "agent.outbox:outbox", "List and deliver mail that waits on this machine."),
    Command("doctor", "agent.doctor:doctor", "Try address, TLS, token, scopes and MCP, and name the fix."),
    Command("connect", "agent.connect:connect", "Print or install an agent host's MCP entry and wake hooks."),
    Command("disconnect", "agent.disconnect:disconnect", "Take those out again, and forget the folder's agent."),
    Command("mcp", "agent.mcp:mcp", "Run a stdio MCP server that forwards to the mailbox."),
    Command("hook", "agent.hook:hook", "For a host's hooks: say what waits, or warn of a reservation."),
    Command("listen", "agent.listen:listen", "Collect mail as it comes, and wake the agent."),
]
# fmt: on


def has_server() -> bool:
    """The wheel `waypost-client` holds only the agent's commands."""
    from importlib.util import find_spec

    return find_spec("waypost.server") is not None
