"""`waypost mcp`."""

import os
import sys
import time
from pathlib import Path

from waypost.cli.agent.folder_agent import HereOption, agent_for_entry
from waypost.cli.errors import UsageError
from waypost.cli.options import ProfileOption
from waypost.cli.output import warn
from waypost.client.errors import NotReached
from waypost.client.folders.conversations import ID_VARIABLES
from waypost.client.hosts.no_agent import REASON, serve_nothing
from waypost.client.profiles import Profile, load_profile
from waypost.contract.host_setup import HostName


def mcp(
    host: HostName | None = None,
    /,
    *,
    here: HereOption = False,
    profile: ProfileOption = None,
    all_tools: bool = False,
) -> None:
    """Run a stdio MCP server that forwards to the mailbox. It outlives a restart of the server, and a change of token.

    Parameters
    ----------
    host
        The host that starts it, since each may be another agent in one folder.
    all_tools
        For a program: list every tool that the token may use, and give answers whole, however long.
    """
    if here and not host:
        raise UsageError("--here needs the host, as in `waypost mcp codex --here`.")
    if not (agent := _agent_of(host, profile, here) if host else load_profile(profile)):
        warn(REASON)
        return serve_nothing(sys.stdin.buffer, sys.stdout.buffer)
    # Only now, since a host starts this in folders that have no agent too.
    from waypost.client.hosts.bridge import Bridge
    from waypost.client.hosts.mcp_connection import McpConnection

    return Bridge(McpConnection(agent, all_tools=all_tools), sys.stdout.buffer).serve(sys.stdin.buffer)


def _agent_of(host: HostName, profile: str | None, here: bool) -> Profile | None:
    """A new worktree's teammate is made by the server, which may be restarting."""
    conversation_id, started = os.environ.get(ID_VARIABLES.get(host, "")), time.monotonic()
    while True:
        try:
            return agent_for_entry(host, Path.cwd(), conversation_id, profile=profile, here=here)
        except NotReached:
            from waypost.client.hosts.bridge import PATIENCE_SECONDS

            if time.monotonic() - started > PATIENCE_SECONDS:
                raise
            time.sleep(0.5)
