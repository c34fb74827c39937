"""Faults that people report of other mailboxes and MCP servers, each held to its right result."""

from tests.operations.conftest import transport  # noqa: F401
