"""`waypost mcp`."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from waypost.cli.agent.folder_agent import HereOption, agent_for_entry
from waypost.cli.errors import UsageError
from waypost.cli.options import ProfileOption
from waypost.cli.output import warn
from waypost.client.errors import LocalError, NotReached
from waypost.client.folders.conversations import ID_VARIABLES, agent_of
from waypost.client.hosts.no_agent import REASON, serve_nothing
from waypost.client.profiles import Profile, chosen_profile, load_profile
from waypost.contract.host_setup import HostName


def mcp(
    host: HostName | None = None,
    /,
    *,
    here: HereOption = False,
    profile: ProfileOption = None,
    all_tools: bool = False,
    ask_owner: bool = False,
) -> None:
    """Run a stdio MCP server that forwards to the mailbox. It outlives a restart of the server, and a change of token.

    Parameters
    ----------
    host
        The host that starts it, since each may be another agent in one folder.
    all_tools
        For a program: list every tool that the token may use, and give answers whole, however long.
    ask_owner
        Send OpenCode's permission prompts to the owner. Other hosts do that by their hooks.
    """
    if ask_owner and host != "opencode":
        raise UsageError("--ask-owner goes with `waypost mcp opencode`. For other hosts, give it to `waypost connect`.")
    if here and not host:
        raise UsageError("--here needs the host, as in `waypost mcp codex --here`.")
    if not (agent := _agent_of(host, profile, here) if host else load_profile(profile)):
        warn(REASON)
        return serve_nothing(sys.stdin.buffer, sys.stdout.buffer)
    # Imported only now, since a host starts this in folders that have no agent too.
    from waypost.client.hosts.bridge import Bridge
    from waypost.client.hosts.mcp_connection import McpConnection

    connection = McpConnection(agent, all_tools=all_tools)
    follows = host == "codex" and not chosen_profile(profile)
    lines = _noting_agent(sys.stdin.buffer, connection.act_as) if follows else sys.stdin.buffer
    if not ask_owner:
        return Bridge(connection, sys.stdout.buffer).serve(lines)
    from waypost.client.hosts.permissions.opencode import PromptRelay

    with PromptRelay(agent, Path.cwd(), warn).running():
        return Bridge(connection, sys.stdout.buffer).serve(lines)


def _noting_agent(lines: Iterable[bytes], act_as: Callable[[str], None]) -> Iterator[bytes]:
    """Codex names its conversation only in each call. One that was resumed in another folder keeps its agent."""
    for line in lines:
        with suppress(ValueError, KeyError, TypeError, RecursionError, LocalError):
            if name := agent_of("codex", json.loads(line)["params"]["_meta"]["sessionId"]):
                act_as(name)
        yield line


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
