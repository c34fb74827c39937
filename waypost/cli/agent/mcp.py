"""`waypost mcp`."""

import sys

from waypost.cli.options import ProfileOption
from waypost.client.hosts.bridge import Bridge
from waypost.client.hosts.mcp_connection import McpConnection
from waypost.client.profiles import load_profile


def mcp(*, profile: ProfileOption = None, all_tools: bool = False) -> None:
    """Run a stdio MCP server that forwards to the mailbox. It outlives a restart of the server, and a change of token.

    Parameters
    ----------
    all_tools
        List every tool that the token may use, not only the everyday ones.
    """
    Bridge(McpConnection(load_profile(profile), all_tools=all_tools), sys.stdout.buffer).serve(sys.stdin.buffer)
