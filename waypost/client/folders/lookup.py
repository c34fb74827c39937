"""From where a program runs to the name of its agent's profile."""

from pathlib import Path

from waypost.client.errors import LocalError
from waypost.client.folders import conversations
from waypost.client.folders.connections import Connections


def agent_for_command() -> str | None:
    """That of the conversation which runs the command, or else the folder's."""
    if name := conversations.surrounding_agent():
        return name
    try:
        folder = Path.cwd()
    except FileNotFoundError:
        return None
    connections = Connections.seen_from(folder)
    agents = connections.agents_at(folder)
    if len(names := set(agents.values())) > 1:
        each = ", ".join(f"{name} for {host}" for host, name in agents.items())
        raise LocalError(f"This folder has several agents: {each}. Choose one with --profile.")
    if not names and (team := connections.team_at(folder)):
        # The only saved profile would be another worktree's.
        if any(connections.awaits_teammate(folder, host) for host in team.hosts):
            raise LocalError("This worktree has no agent yet. Start a host in it, or choose one with --profile.")
        raise LocalError(
            f"This worktree was disconnected. Run `waypost connect {team.hosts[0]} --install` in it, "
            "or choose an agent with --profile."
        )
    return next(iter(names), None)
