"""The agent that a host's entry acts as."""

from pathlib import Path
from typing import Annotated

from waypost.cli.commands import has_server
from waypost.cli.options import Parameter
from waypost.client.errors import LocalError
from waypost.client.folders import conversations
from waypost.client.folders.checkouts import up_to_root
from waypost.client.folders.connections import Connections
from waypost.client.profiles import Profile, chosen_profile, find_profile, load_profile, read_profile
from waypost.contract.host_setup import HostName

HereOption = Annotated[
    bool,
    Parameter(
        name="--here", help="Act as the folder's agent for this host, and as none in a folder that is not connected."
    ),
]


def agent_for_entry(
    host: HostName, folder: Path, conversation_id: str | None, *, profile: str | None, here: bool
) -> Profile | None:
    """The chosen agent; else the one that the conversation began with; else the folder's; else that of `--global`."""
    folder = folder.resolve()
    if not (agent := chosen_profile(profile)):
        name = conversations.agent_of(host, conversation_id) or _folders_agent(host, folder)
        agent = read_profile(name) if name else None if here else load_profile()
    # An entry with --profile may be the main checkout's, run in a worktree. So it must not decide which agent the
    # conversation keeps for its other hooks and its bridge.
    if agent and agent.name and conversation_id and not profile:
        conversations.keep(conversation_id, conversations.Beginning(agent.name, host, str(folder)))
    return agent


def _folders_agent(host: HostName, folder: Path) -> str | None:
    connections = Connections.seen_from(folder)
    if connections.awaits_teammate(folder, host):
        from waypost.client.listener.conversation import begin_in
        from waypost.client.listener.store import Store

        agent = join_team(folder, host)
        with Store(agent.state_dir()) as store:
            begin_in(store, host, up_to_root(folder)[-1])
        return agent.name
    return connections.agent_at(folder, host) or connections.everywhere.get(host)


def join_team(folder: Path, host: HostName) -> Profile:
    """Give a team's worktree its agent. A host starts its hooks and its bridge at once, and only one makes it."""
    from waypost.client.listener import budget
    from waypost.client.listener.store import Store

    root = up_to_root(folder)[-1]
    with Connections.changing(root) as connections:
        # Saved first, so that an attempt which is killed halfway is finished by the next, and not repeated.
        request_id = connections.mark(root)
    with Connections.changing(root) as connections:
        name = connections.agent_at(root, host) or next(iter(connections.agents_at(root).values()), None)
        if not (team := connections.team_at(root)):
            raise LocalError(f"{root} belongs to no team. Run `waypost connect {host} --install --team` there.")
        if not (agent := find_profile(name or "")):
            check_owners_machine()
            from waypost.cli.owner.folder_agents import make_agent

            agent = make_agent(root.name, "teammate", Path(team.data), team.space_id, request_id)
            if team.wakes_per_hour:
                with Store(agent.state_dir()) as store:
                    budget.set_limit(store, team.wakes_per_hour)
        connections.connect(root, host, agent.name or "")
    return agent


def check_owners_machine() -> None:
    if not has_server():
        raise LocalError("Agents are made on the server's machine, and only waypost-client is installed here.")
