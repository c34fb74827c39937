"""Where a wake runs: in the agent's working conversation, and never as another folder's agent."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from waypost.client.folders import conversations
from waypost.client.folders.connections import Connections
from waypost.client.listener.conversation import Conversation, last_conversation, note_conversation
from waypost.client.listener.store import Store
from waypost.client.listener.waking import WakeFailed
from waypost.client.profiles import AGENT_VARIABLES, Profile
from waypost.contract.host_setup import HostName


class Resumption(NamedTuple):
    conversation_id: str | None
    folder: str
    # What the host must be told, for its entries to act as this agent.
    variables: dict[str, str]


def resumption(profile: Profile, host: HostName) -> Resumption:
    with Store(profile.state_dir()) as store:
        conversation_id, noted = last_conversation(store, host)
    folder = Path(noted or Path.cwd())
    connections = Connections.seen_from(folder)
    own = [place for its_host, place in connections.places_of(profile.name or "") if its_host == host]
    if not own and profile.name and connections.everywhere.get(host) == profile.name:
        own = [Path.home()]
    exists, there = folder.is_dir(), connections.agent_at(folder, host)
    is_taken = there not in (None, profile.name) or connections.awaits_teammate(folder, host)
    is_anothers = bool(exists and profile.name and is_taken)
    began_as_ours = conversations.agent_of(host, conversation_id) == profile.name
    if own and (is_anothers or not (noted and exists)):
        folder = own[-1]
        there = connections.agent_at(folder, host)
        if is_anothers and not began_as_ours:
            conversation_id = None
            begin_anew(profile, host, str(folder))
    elif not exists or (is_anothers and noted and not began_as_ours):
        command = shlex.join(["waypost", "connect", host, "--install", "--profile", profile.name or "NAME"])
        advice = f"It was {folder}. Run `{command}` in its new one."
        raise WakeFailed("The agent's folder is gone, or is now another agent's.", advice)
    would_be = None if any(map(os.environ.get, AGENT_VARIABLES)) else there or connections.everywhere.get(host)
    variables = {"WAYPOST_PROFILE": profile.name} if profile.name and would_be != profile.name else {}
    return Resumption(conversation_id, str(folder), variables)


def begin_anew(profile: Profile, host: HostName, folder: str) -> None:
    """The working conversation is gone, so the next one takes its place."""
    with Store(profile.state_dir()) as store:
        note_conversation(store, host, Conversation(folder=folder))
